#ifndef MILSERVE_CORE_BASE_DISTRIBUTIONS_H_
#define MILSERVE_CORE_BASE_DISTRIBUTIONS_H_

namespace milserve {

// The chance that a standard normal value is above `z`.
double NormalAbove(double z);

// Of Student's t. `freedom` is positive, and may be infinite.
double StudentAbove(double t, double freedom);
double StudentQuantile(double share, double freedom);

// Of the beta distribution with the positive shapes `a` and `b`.
double BetaAbove(double x, double a, double b);
double BetaQuantile(double share, double a, double b);

}  // namespace milserve

#endif  // MILSERVE_CORE_BASE_DISTRIBUTIONS_H_
