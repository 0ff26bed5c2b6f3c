// gRPC's own reflection is a service beside the generic handler, where no token is checked.
#include <set>

#include "google/protobuf/descriptor.pb.h"
#include "grpc/reflection/v1/reflection.pb.h"
#include "grpc/reflection/v1alpha/reflection.pb.h"
#include "server/services/services.h"

namespace milserve::server {
namespace {

using google::protobuf::FileDescriptor;

template <typename Response>
void AddWithImports(const FileDescriptor& file, std::set<const FileDescriptor*>& sent,
                    Response& response) {
  if (!sent.insert(&file).second) return;
  google::protobuf::FileDescriptorProto proto;
  file.CopyTo(&proto);
  response.mutable_file_descriptor_response()->add_file_descriptor_proto(proto.SerializeAsString());
  for (int i = 0; i < file.dependency_count(); ++i)
    AddWithImports(*file.dependency(i), sent, response);
}

template <typename Response, typename Request>
Response Answer(const std::vector<std::string>& services, const Request& request) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  const FileDescriptor* file =
      request.has_file_by_filename()
          ? pool.FindFileByName(request.file_by_filename())
          : pool.FindFileContainingSymbol(request.file_containing_symbol());
  Response response;
  *response.mutable_original_request() = request;
  if (request.has_list_services()) {
    for (const std::string& name : services)
      response.mutable_list_services_response()->add_service()->set_name(name);
  } else if (request.has_all_extension_numbers_of_type()) {
    response.mutable_all_extension_numbers_response()->set_base_type_name(
        request.all_extension_numbers_of_type());
  } else if (file != nullptr) {
    std::set<const FileDescriptor*> sent;
    AddWithImports(*file, sent, response);
  } else {
    response.mutable_error_response()->set_error_code(
        static_cast<int>(absl::StatusCode::kNotFound));
    response.mutable_error_response()->set_error_message("there is no such file or symbol");
  }
  return response;
}

template <typename Request, typename Response>
absl::Status Reflect(const std::vector<std::string>& services, Call& call) {
  for (Request request;;) {
    MILSERVE_ASSIGN_OR_RETURN(const bool more, call.Read(request));
    if (!more) return absl::OkStatus();
    MILSERVE_RETURN_IF_ERROR(call.Write(Answer<Response>(services, request)));
  }
}

}  // namespace

void AddReflection(Methods& methods) {
  namespace stable = grpc::reflection::v1;
  namespace alpha = grpc::reflection::v1alpha;
  constexpr char kStable[] = "grpc.reflection.v1.ServerReflection";
  constexpr char kAlpha[] = "grpc.reflection.v1alpha.ServerReflection";
  std::vector<std::string> services = ServiceNames(methods);
  services.insert(services.end(), {kStable, kAlpha});
  const auto add = [&](const char* service, auto reflect) {
    methods.push_back({absl::StrCat("/", service, "/ServerReflectionInfo"), Role::kDescribe,
                       Lane::kWatch, std::bind_front(reflect, services)});
  };
  add(kStable, Reflect<stable::ServerReflectionRequest, stable::ServerReflectionResponse>);
  add(kAlpha, Reflect<alpha::ServerReflectionRequest, alpha::ServerReflectionResponse>);
}

}  // namespace milserve::server
