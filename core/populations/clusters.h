#ifndef MILSERVE_CORE_POPULATIONS_CLUSTERS_H_
#define MILSERVE_CORE_POPULATIONS_CLUSTERS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/kernels/matrix.h"
#include "core/kernels/point_set.h"

namespace milserve::populations {

// For each row.
std::vector<uint32_t> NearestCentres(Rows rows, const PointSet& centres);
// A few of Lloyd's steps from `count` random rows, of which there must be that many. The centres
// then lie where instances are dense, whereas k-means++ would spend them on outliers.
PointSet RoughCentres(const Matrix& rows, size_t count, Random random);

}  // namespace milserve::populations

#endif  // MILSERVE_CORE_POPULATIONS_CLUSTERS_H_
