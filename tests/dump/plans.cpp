// What is said about a plan.
#include "support.hpp"

TEST_CASE("the tree, the plan and the source") {
    check_says(planned("sum(select(a > 0, a*b, 0), 1)", "a=f32[1024,512] b=f32[512]"), tool::success,
               {"  result = reshape  f32[1024]\n"
                "  `- reduce by add over axes (1)  f32[1024,1]\n"
                "     `- select  f32[1024,512]\n"
                "        |- greater  bool[1024,512]\n"
                "        |  |- a  f32[1024,512]\n"
                "        |  `- 0  f32[]\n",
                "Plan: 1 launch", "work-items", "reads a (2.00 MiB), b (2.00 KiB); 2.00 MiB in all\n",
                "writes result (4.00 KiB)\n", "kernel void"});
}

TEST_CASE("a shared node is written out once") {
    const tool::outcome got = planned("e = exp(x); e / sum(e)", "x=f32[8]");
    check_says(got, tool::success, {"%1 = exp  f32[8]\n", "`- %1\n"});
    CHECK(occurrences(got.text, "exp  f32") == 1);
}

TEST_CASE("an element counts once towards the bytes moved") {
    const std::pair<const char*, const char*> cases[]{
        {"a[2:] + a[1:-1] + a[:-2]", "reads a (800 B)\n    writes result (792 B)"},
        {"a[4::4] - a[:-4:4]", "reads a (200 B)"},
        {"a[:10] + a[-10:]", "reads a (80 B)"},
        {"a[:, None] * a", "reads a (800 B)"},
        {"take(a, i)", "reads a (40 B), i (10 B)"},
        {"a = put(a, i, 0)", "reads i (10 B)\n    writes a (40 B)"},
        {"a = scatter_add(a, i, 1)", "reads a (40 B), i (10 B); 50 B in all\n    writes a (40 B)"},
    };
    for (const auto& [text, traffic] : cases)
        check_says(planned(text, "a=f32[200] i=u8[10]"), tool::success, {traffic});
}

TEST_CASE("the tables that atomics reach count too") {
    check_says(tool::execute({"cumsum(a)", {"a=f32[1<<24]"}, "nvidia"}), tool::success,
               {"chained", "reads a (64.00 MiB), t0 ("});
    check_says(planned("a = put(a, i, b)", "a=f32[1e7] i=i32[16384] b=f32[16384]"), tool::success,
               {"t0 (128.00 KiB)"});
}

TEST_CASE("a sort is planned without a device") {
    check_says(planned("sort(a)", "a=f32[4,100]"), tool::success,
               {"result = sort along the last axis  f32[4,100]", "Plan: 1 launch",
                "reads a (1.56 KiB)\n    writes result (1.56 KiB)", "// sort of float32"});
    check_says(planned("a = fl::lazy::sort(a);", "a=f32[100]"), tool::success,
               {"1 launch", "a then takes over"});
    check_says(planned("take(a, argsort(-a))", "a=f32[100]", tool::output_format::json), tool::success,
               {"argsort along the last axis", "a sort reads whole rows", "// argsort of float32"});
}

TEST_CASE("both parts of a transform come from one launch for each axis") {
    check_says(planned("np.fft.fftn(z)", "z=c64[8,1,16]"), tool::success,
               {"fft over axes (0,2), real part", "fft over axes (0,2), imaginary part", "Plan: 2 launches",
                "fft along axis 0, of length 8", "reads z (1.00 KiB)\n    writes result (1.00 KiB)"});
    const std::string json = planned("abs(rfft(a))", "a=f32[16]", tool::output_format::json).text;
    CHECK(occurrences(json, "\"fourier\"") == 1);
}

TEST_CASE("aliasing shows") {
    const char* reason = "the statement reads what it overwrites";
    CHECK(occurrences(planned("a += 1", "a=f32[8,8]").text, "temporary") == 0);
    check_says(planned("a += a.T", "a=f32[8,8]"), tool::success, {reason, "a then takes over"});
    check_says(planned("a[1:] = a[:-1]", "a=f32[8]"), tool::success, {reason, "2 launches", "a[1:] = a"});
    check_says(planned("b = a[:-1]", "a=f32[8] b=a[1:]"), tool::success, {reason});
}

TEST_CASE("temporaries that share memory each keep their reason") {
    const tool::outcome got =
        planned("t = put(a, 0, 1) * 2; t = cumsum(put(t, 1, 1)); t = flip(t); put(t, 2, 1) * 2", "a=f32[64]");
    check_says(got, tool::success,
               {"in the memory of t", "result of a scatter", "not read in its own order"});
}

TEST_CASE("a long sum is cut into kernels, and its tree stays narrow") {
    std::string text = "a";
    for (int i = 0; i < 500; ++i)
        text += "+a";
    const tool::outcome got = planned(text, "a=f32[8]");
    check_says(got, tool::success, {"too large for one kernel", "\n  %1 = add"});
    CHECK(occurrences(got.text, std::string(80, ' ')) == 0);
}

TEST_CASE("the picture has a cluster for each launch, and temporaries between them") {
    const tool::outcome got = planned("sum(exp(a))", "a=f32[1e7]", tool::output_format::dot);
    check_says(got, tool::success, {"partial results", "label=\"a\"", "label=\"result\""});
    CHECK(occurrences(got.text, "subgraph cluster_") == 2);
    CHECK(got.text.find("label=\"exp") < got.text.find("cluster_1"));
    CHECK(occurrences(got.text, "label=\"exp") == 1);
}

TEST_CASE("a profile chooses the schedule") {
    const auto source_for = [](const char* profile) {
        return tool::execute({"sum(a, 1)", {"a=f32[1024,4096]"}, profile, "", tool::output_format::source})
            .text;
    };
    CHECK(occurrences(source_for("gpu"), "barrier(") != 0);
    CHECK(occurrences(source_for("cpu"), "barrier(") == 0);
    CHECK(occurrences(source_for("cpu"), "kernel void") == 1);
}

TEST_CASE("a GPU prefetches only where its threads wait, and only long streams") {
    const auto prefetches = [](const char* text, const char* input) {
        return occurrences(tool::execute({text, {input}, "nvidia"}).text, "prefetched") != 0;
    };
    CHECK(prefetches("cumsum(a)", "a=f32[1<<24]"));
    CHECK(prefetches("a - mean(a, 1, keepdims)", "a=f32[8192,4096]"));
    CHECK_FALSE(prefetches("a - mean(a, 1, keepdims)", "a=f32[64,4096]"));
    CHECK_FALSE(prefetches("sum(a)", "a=f32[1<<24]"));
}

TEST_CASE("a complex result is shown as its two parts") {
    check_says(planned("a * a, b + 1", "a=c64[4] b=f32[4]"), tool::success,
               {"real(result[0]) = subtract", "imag(result[0]) = add", "result[1] = add",
                "writes result[0] (32 B), result[1] (16 B)"});
}

TEST_CASE("small matrices stay in registers, whatever they are made of") {
    const std::pair<const char*, const char*> cases[]{
        {"linalg.solve(1 - a / 2, b)", "Plan: 1 launch"},
        {"linalg.det(1 - a / 2)", "Plan: 1 launch"},
        {"linalg.solve(take(a, i, 0)[:, 2:, 2:], b[:, 2:])", "Plan: 1 launch"},
        {"linalg.solve(a, linalg.solve(a, b))", "Plan: 2 launches"},
    };
    for (const auto& [text, plan] : cases)
        check_says(planned(text, "a=f64[1e6,8,8] b=f64[1e6,8,1] i=i32[1e6]"), tool::success, {plan});
    check_says(planned("linalg.inv(a)", "a=f64[9,9]"), tool::misuse, {"needs a device"});
}

TEST_CASE("only a device that tridiagonal systems leave idle has them cut into runs") {
    const auto merges = [](const char* shape, const char* profile) {
        const tool::outcome got = tool::execute({"linalg.solve_tridiagonal(a, 4, a, a)", {shape}, profile});
        check_says(got, tool::success, {"scan_"});
        return occurrences(got.text, "reduce_") != 0;
    };
    CHECK(merges("a=f64[64,8192]", "nvidia"));
    CHECK(!merges("a=f64[1e4,8192]", "nvidia"));
    CHECK(!merges("a=f64[64,8192]", "cpu"));
}
