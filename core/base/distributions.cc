#include "core/base/distributions.h"

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>

namespace milserve {
namespace {

namespace policies = boost::math::policies;

// A bad argument gives NaN, and nothing is thrown.
using Quiet = policies::policy<policies::domain_error<policies::ignore_error>,
                               policies::overflow_error<policies::ignore_error>,
                               policies::evaluation_error<policies::ignore_error>,
                               policies::promote_double<false>, policies::digits10<9>>;
using Student = boost::math::students_t_distribution<double, Quiet>;

}  // namespace

double NormalAbove(double z) { return std::erfc(z / std::sqrt(2.0)) / 2; }

double StudentAbove(double t, double freedom) { return cdf(complement(Student(freedom), t)); }

double StudentQuantile(double share, double freedom) { return quantile(Student(freedom), share); }

double BetaAbove(double x, double a, double b) { return boost::math::ibetac(a, b, x, Quiet()); }

double BetaQuantile(double share, double a, double b) {
  return boost::math::ibeta_inv(a, b, share, Quiet());
}

}  // namespace milserve
