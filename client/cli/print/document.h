#ifndef MILSERVE_CLIENT_CLI_PRINT_DOCUMENT_H_
#define MILSERVE_CLIENT_CLI_PRINT_DOCUMENT_H_

#include <vector>

#include "client/cli/print/console.h"
#include "milserve/v1/document.pb.h"

namespace milserve::client {

// Without `details`, it ends by saying how to see what it left out. `facts` come before the
// document's first.
void PrintDocument(const v1::Document& document, bool details, std::vector<Row> facts = {});

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CLI_PRINT_DOCUMENT_H_
