#ifndef MILSERVE_SERVER_DISPATCH_SUBJECTS_H_
#define MILSERVE_SERVER_DISPATCH_SUBJECTS_H_

#include <string>
#include <vector>

#include "google/protobuf/message.h"
#include "milserve/v1/common.pb.h"

namespace milserve::server {

// The models, jobs and data sets that a message names.
struct Subjects {
  std::vector<v1::ModelRef> models;
  std::vector<std::string> jobs;
  std::vector<std::string> datasets;
};

// Goes by the types and names of the fields, so that a new RPC is checked and audited like the
// others. It does not look into lists.
Subjects SubjectsOf(const google::protobuf::Message& message);

// What an audit needs beside the subjects: the flags that are set, such as "erase", the kind of a
// job's work, and lists such as "deleted_versions=1,2".
std::vector<std::string> DetailsOf(const google::protobuf::Message& message);

}  // namespace milserve::server

#endif  // MILSERVE_SERVER_DISPATCH_SUBJECTS_H_
