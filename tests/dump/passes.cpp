// What each stage of the compiler decides, as the plan and the loop IR show it.
#include "support.hpp"

namespace {

tool::outcome for_nvidia(const std::string& expression, const std::string& inputs,
                         tool::output_format format = tool::output_format::text) {
    tool::request asked{expression, {inputs}, "nvidia"};
    asked.format = format;
    return tool::execute(asked);
}

std::string loops_of(const std::string& expression, const std::string& inputs) {
    return for_nvidia(expression, inputs, tool::output_format::loops).text;
}

std::string repeated(const std::string& first, const std::string& step, int times) {
    std::string text = first;
    for (int i = 0; i < times; ++i)
        text += "; " + step;
    return text + "; e";
}

} // namespace

TEST_CASE("the loop IR shows a vector load, a barrier and a team's memory") {
    check_says(for_nvidia("sum(a * a, 1)", "a=f32[4096,4096]", tool::output_format::loops), tool::success,
               {"reduce_0 in groups of 256", "allocate shared_0: float32[8] for the group", "for u_0 from",
                ": float32x4 = load_aligned(in0[", "sum_0 = fma(", "from_thread(", "barrier"});
}

TEST_CASE("what nothing reads is dropped from the loop IR") {
    const std::string text = loops_of("sum(1 / sqrt(x + x[:, None]), 1)", "x=f32[8192]");
    for (std::size_t at = text.find("let "); at != std::string::npos; at = text.find("let ", at + 1)) {
        const std::string name = text.substr(at + 4, text.find(':', at) - at - 4);
        CAPTURE(name);
        CHECK(occurrences(text, name) > 1);
    }
}

TEST_CASE("a roll is index arithmetic, which the interior does without") {
    const char* stencil = "roll(a, 1, 0) + roll(a, -1, 0) + roll(a, 1, 1) + roll(a, -1, 1) - 4 * a";
    check_says(for_nvidia(stencil, "a=f32[4099,4099]"), tool::success, {"Plan: 1 launch", "interior apart"});
    CHECK(occurrences(loops_of(stencil, "a=f32[4096,4096]"), "report") == 0);
}

TEST_CASE("a cheap value is recomputed for each neighbour, and a dear one is stored") {
    const std::string taps =
        "; t = e[:, :-8] + e[:, 2:-6] + e[:, 4:-4] + e[:, 6:-2] + e[:, 8:]; cumsum(t, 1)";
    check_says(for_nvidia("e = 2 * a" + taps, "a=f32[8192,1024]"), tool::success, {"Plan: 1 launch"});
    check_says(for_nvidia("e = erf(sin(a))" + taps, "a=f32[8192,1024]"), tool::success,
               {"Plan: 2 launches", "quicker than computing it wherever it is read"});
}

TEST_CASE("lookups that several kernels need are made once") {
    const std::string centred = "; e - mean(e)";
    CHECK(occurrences(for_nvidia("e = 2 * a" + centred, "a=f32[1<<25]").text,
                      "in each kernel that reads it") == 0);
    check_says(for_nvidia("e = take(a, i)" + centred, "a=f32[1<<25] i=i32[1<<25]"), tool::success,
               {"in each kernel that reads it"});
}

TEST_CASE("a stencil is stored before it is read at places that come from data") {
    check_says(for_nvidia("take(a[:-2000] + a[1000:-1000] + a[2000:], i)", "a=f32[1<<25] i=i32[1<<25]"),
               tool::success, {"Plan: 2 launches", "one lookup in it"});
}

TEST_CASE("an index that is used whatever a select chooses is checked where it stands") {
    CHECK(occurrences(for_nvidia("e = take(a, i); select(e > 0, e, sum(e))", "a=f32[99] i=i32[1<<20]").text,
                      "int64(") == 0);
}

TEST_CASE("the scores of a long attention are never whole in memory") {
    const tool::outcome got = for_nvidia("s = q @ k.transpose(0, 2, 1); e = exp(s - s.max(-1, "
                                         "keepdims=True)); (e / e.sum(-1, keepdims=True)) @ v",
                                         "q=f32[8,8192,64] k=f32[8,8192,64] v=f32[8,8192,64]");
    check_says(got, tool::success, {"float32(2,8192,8192,1)", "in the memory of t0"});
    CHECK(occurrences(got.text, "float32(8,8192,8192") == 0);
}

TEST_CASE("records and transposed stores pass through local memory") {
    check_says(for_nvidia("v / sqrt(sum(v * v, 1, keepdims))", "v=f32[1e6,3]"), tool::success,
               {"Plan: 1 launch", "records exchanged"});
    check_says(for_nvidia("transpose(a + b + c)", "a=f32[999,999] b=f32[999,999] c=f32[999,999]"),
               tool::success, {"Plan: 1 launch", "records exchanged"});
    check_says(for_nvidia("reshape(stack([a, 2 * a, 3 * a, 4 * a], 1), [-1, 2, 2])", "a=f32[1e6]"),
               tool::success, {"Plan: 1 launch"});
}

TEST_CASE("NVIDIA's compiler sees no minimum within another") {
    const auto source = [](const char* text, const char* profile) {
        return tool::execute({text, {"a=i32[4096] b=i32[4096] m=f32[4,50]"}, profile}).text;
    };
    CHECK(occurrences(source("minimum(minimum(a, b), 7)", "nvidia"), "min(hide_int4(") != 0);
    CHECK(occurrences(source("minimum(minimum(a, b), 7)", "gpu"), "hide_") == 0);
    CHECK(occurrences(source("minimum(a, b) + 7", "nvidia"), "hide_") == 0);
    // The row of a team is a minimum, and so is a padded index.
    CHECK(occurrences(source("sum(pad(m, ((0, 1), (0, 0))), 1)", "nvidia"), "min(hide_int(item_") != 0);
}

TEST_CASE("the source grows in step with a statement") {
    const std::string inputs = "a=f32[1<<20] p=i32[1<<20]";
    for (const auto& [first, step] : {std::pair{"e = p", "e = take(p, e)"},
                                      {"e = p", "e = take(e, e)"},
                                      {"e = a", "e = sin(e)"},
                                      {"e = a", "e = 0.5 * (shift(e, 1, 0) + shift(e, -1, 0))"}}) {
        const auto length = [&, first = first, step = step](int times) {
            return for_nvidia(repeated(first, step, times), inputs, tool::output_format::source).text.size();
        };
        CAPTURE(step);
        CHECK(length(100) < 12 * length(10));
    }
}

TEST_CASE("a product that is too large to store is reduced a slab at a time, whatever reads it") {
    for (const char* text :
         {"max(q @ k.T)", "argmax(q @ k.T, 1)", "q += exp(q @ k.T) @ k", "sum(exp(q @ k.T) @ k)"}) {
        const tool::outcome got = for_nvidia(text, "q=f32[100000,128] k=f32[100000,128]");
        CAPTURE(text);
        CHECK(occurrences(got.text, "product in blocks") > 100);
        CHECK(occurrences(got.text, "GiB, float32") == 0);
    }
}

TEST_CASE("the row and column sums of a square part, and those of its rows stay together") {
    CHECK(occurrences(for_nvidia("a.sum(0), a.sum(1)", "a=f32[8000,8000]").text, "reads a (") == 2);
    CHECK(occurrences(for_nvidia("a.max(1), a.sum(1)", "a=f32[8000,8000]").text, "reads a (") == 1);
}

TEST_CASE("of nested short sums, a sum is stored and not its terms") {
    const tool::outcome got =
        for_nvidia("einsum('eijk,ai,bj,ck->eabc', u, d, d, d)", "u=f64[20000,8,8,8] d=f64[8,8]");
    check_says(got, tool::success, {"temporary t0 of 78.12 MiB"});
    CHECK(occurrences(got.text, "625.00 MiB") == 0);
}
