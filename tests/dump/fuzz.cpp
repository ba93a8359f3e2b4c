// Seeded mutations of valid texts. Each must give a plan, or a mistake with its caret.
#include "functions.hpp"
#include "support.hpp"

#include <cstdlib>
#include <random>
#include <vector>

namespace {

const std::vector<std::string> valid_texts{
    "sum ( select ( a > 0 , a * b , 0 ) , axis = 1 , keepdims )",
    "e = exp ( a - a . max ( ) ) ; e / 2 ** - 1.5 , e . T",
    "a [ 1 : , :: - 1 ] += a [ : - 1 , None , ... ] [ : , 0 ]",
    "b [ i ] , a [ a < 0 ] = take ( a , i , wrap ) , 0",
    "fold ( ( a , b ) , 0.0f , lambda s , v : s + v [ 0 ] * v [ 1 ] , 1 )",
    "scan ( a , 0 , [ ] ( auto s , auto v ) { return s + v ; } , 0 , exclusive )",
    "pad ( stack ( [ b , zeros < int > ( 4 ) ] ) , { { 1 , 2 } } , mode = 'edge' )",
    "from numpy import linalg as la \n t = a @ b /* c */ ; t += 1'000 // d e \n la . norm ( t , 2 )",
    "a + f32 ( 2 )",
    "for t in range ( 1 , 3 ) : \n\tc = a [ t ] * t \n\tswap ( b , c ) \n\tdel c \nflush ( ) ; b , i = i , b",
    "scatter_add ( a , [ 3 , 1 ] , 1 , 1 ) . reshape ( 2 , - 1 )",
};

const std::vector<std::string> odd_pieces{"9223372036854775807",
                                          "-9223372036854775808",
                                          "1e308",
                                          "nan",
                                          "()",
                                          "[]",
                                          "\n",
                                          "#",
                                          "\"",
                                          "\u2212",
                                          "\xe2\x88",
                                          "\xff",
                                          std::string(1, '\0'),
                                          "f32",
                                          "True",
                                          "np .",
                                          "i",
                                          "s",
                                          "7"};

std::vector<std::string> pieces_of(const std::string& text) {
    std::vector<std::string> pieces(1);
    for (const char c : text)
        c == ' ' ? pieces.emplace_back() : pieces.back() += c;
    return pieces;
}

} // namespace

TEST_CASE("mutated text is planned or refused") {
    const char* seed = std::getenv("FUSEL_FUZZ_SEED");
    std::mt19937 dice(seed != nullptr ? std::stoul(seed) : 0);
    const auto any_of = [&](const std::vector<std::string>& list) { return list[dice() % list.size()]; };
    const std::vector<std::string> functions = tool::function_names();
    const auto any_argument = [&] {
        return dice() % 2 == 0 ? any_of({"a", "b", "i", "0", "1", "(1,0)"}) : any_of(odd_pieces);
    };
    const auto any_call = [&] {
        std::string text = any_of(functions) + "(" + any_argument();
        for (auto more = dice() % 4; more > 0; --more)
            text += "," + any_argument();
        return text + ")";
    };
    const auto any_mutation = [&] {
        std::vector<std::string> pieces = pieces_of(any_of(valid_texts));
        for (auto changes = 1 + dice() % 2; changes > 0; --changes)
            pieces[dice() % pieces.size()] = any_of(
                {"", any_of(pieces), any_of(pieces_of(any_of(valid_texts))), any_of(odd_pieces), any_call()});
        std::string text;
        for (const std::string& piece : pieces)
            text += piece + " ";
        return text;
    };

    const char* inputs = "a=f32[3,4] b=f32[4] i=i32[4]";
    for (const std::string& text : valid_texts)
        check_says(planned(text, inputs), tool::success, {});
    int plans = 0;
    for (int round = 0; round < 4000; ++round) {
        const std::string text = round % 2 == 0 ? any_mutation() : any_call();
        INFO(text);
        const tool::outcome got = planned(text, inputs, static_cast<tool::output_format>(dice() % 4));
        plans += got.code == tool::success ? 1 : 0;
        if (got.code != tool::success)
            check_says(got, tool::misuse, {occurrences(got.text, "overlap") != 0 ? "tie" : "^"});
    }
    CHECK(plans > 100);
}
