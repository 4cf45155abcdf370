#include "collectors/functions/glob.h"
#include "collectors/functions/typed_names.h"
#include "report/core/base/numbers.h"
#include "tests/support/support.h"

#include <fnmatch.h>
#include <string.h>

static void make_up(struct random *random, const char *const *pieces, size_t count, char *text)
{
    *text = '\0';
    for (uint64_t left = random_below(random, 7); left > 0; left--) {
        text = stpcpy(text, pieces[random_below(random, count)]);
    }
}

Test(glob, agrees_with_fnmatch)
{
    static const char *const elements[] = {"a",     "b",    "*",    "*",     "?",    "]",
                                           "-",     "!",    "[ab]", "[!a]",  "[^b]", "[a-c]",
                                           "[!]a]", "[]a]", "[a-]", "[!a-b]"};
    static const char *const letters[] = {"a", "a", "b", "c", "]", "-", "!", "["};
    struct random random = {21};
    int matches = 0;
    for (int i = 0; i < 300000; i++) {
        char glob[64];
        char text[8];
        make_up(&random, elements, COUNT_OF(elements), glob);
        make_up(&random, letters, COUNT_OF(letters), text);
        bool expected = fnmatch(glob, text, 0) == 0;
        matches += expected;
        if (glob_matches(typed_text_of(glob), text) != expected) {
            cr_assert_fail("%s on %s", glob, text);
        }
    }
    cr_assert_gt(matches, 10000);
}

Test(glob, a_bracket_that_opens_no_class_is_itself)
{
    cr_assert(glob_matches(typed_text_of("*::operator[]"), "List::operator[]"));
    cr_assert(glob_matches(typed_text_of("a[!"), "a[!"));
}

Test(typed_names, lists_are_cut_between_names)
{
    static const char *const cases[][2] = {
        {" a , b;;c\r\nd ", "a|b|c|d|"},
        {"read  write\t! close libm : sin", "read|write|! close|libm : sin|"},
        {"f(int, char),Map<int, Set<a, b>>::at, g", "f(int, char)|Map<int, Set<a, b>>::at|g|"},
        {"operator<<,operator>>,operator new", "operator<<|operator>>|operator new|"},
        {"f(,g", "f(|g|"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text_span list = typed_text_of(cases[i][0]);
        const char *found = "";
        for (struct text_span item; typed_names_next(&list, &item);) {
            found = formatted("%s%.*s|", found, (int)item.length, item.start);
        }
        cr_expect_str_eq(found, cases[i][1]);
    }
}

Test(typed_names, parts_of_a_name_may_be_left_out)
{
    static const struct {
        const char *name;
        const char *takers[6];
        const char *other;
    } cases[] = {
        {"unsigned int ns::twice<unsigned int>(unsigned int)",
         {"ns::twice", "ns::*", "ns::twice<unsigned int>", "ns::twice<*>(unsigned int)"},
         "twice"},
        {"Box<int, std::function<void (int)> >::get() const",
         {"Box::get", "Box<int,std::function<void(int)>>::get"},
         "Box::set"},
        {"name[abi:cxx11](int, char)",
         {"name", "name(int,char)", "name[abi:cxx11](int, char)", "name[abi:cxx11]"},
         "name(int)"},
        {"Out& ns::operator<< <char>(Out&, char)", {"ns::operator<<"}, "ns::operator<"},
        {"operator new[](unsigned long)", {"operator new[]", "operator new*"}, "operator new"},
        {"Call::operator()(int)", {"Call::operator()"}, "Call::operator[]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (const char *const *taker = cases[i].takers; *taker; taker++) {
            cr_expect(typed_names_match(typed_text_of(*taker), cases[i].name), "%s", *taker);
        }
        cr_expect_not(typed_names_match(typed_text_of(cases[i].other), cases[i].name), "%s",
                      cases[i].other);
    }
}
