// h5py's compression="lzf".
#ifndef MILSERVE_CLIENT_READERS_IO_LZF_FILTER_H_
#define MILSERVE_CLIENT_READERS_IO_LZF_FILTER_H_

namespace milserve::client {

// Lets libhdf5 read such data sets. May be called any number of times.
void RegisterLzfFilter();

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_READERS_IO_LZF_FILTER_H_
