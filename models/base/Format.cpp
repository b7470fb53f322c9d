// The body of {fmt}, compiled once. As a header-only library it would be
// compiled again in every file, and its shared library would tie the command to
// one C++ runtime.
#include <fmt/format-inl.h>

// What format.h declares `extern template`.
using namespace fmt;
using namespace fmt::detail;
template std::locale locale_ref::get<std::locale>() const;
template auto fmt::detail::thousands_sep_impl(locale_ref)
    -> thousands_sep_result<char>;
template char fmt::detail::decimal_point_impl(locale_ref);
template auto dragonbox::to_decimal(float) noexcept
    -> dragonbox::decimal_fp<float>;
template auto dragonbox::to_decimal(double) noexcept
    -> dragonbox::decimal_fp<double>;
