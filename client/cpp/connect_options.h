#ifndef MILSERVE_CLIENT_CPP_CONNECT_OPTIONS_H_
#define MILSERVE_CLIENT_CPP_CONNECT_OPTIONS_H_

#include <chrono>
#include <string>

namespace milserve::client {

// Where the server is, and how each side proves who it is.
struct ConnectOptions {
  std::string address = "127.0.0.1:50051";

  // Any of the three files below implies TLS. Without the first, the system's roots are trusted.
  bool tls = false;
  // Paths of PEM files: the authority that signed the server's certificate, and for mutual TLS
  // this client's certificate and key.
  std::string tls_ca_file = {};
  std::string tls_cert_file = {};
  std::string tls_key_file = {};
  // Path of a file that holds one bearer token.
  std::string token_file = {};
  // Send the token without TLS even to another machine, where the network can read it.
  bool insecure_token = false;

  // How long to keep repeating a call that is safe to repeat, once the server has gone away or
  // is full. A server that was never reached is an error at once.
  std::chrono::milliseconds retry_for = std::chrono::seconds(60);
};

}  // namespace milserve::client

#endif  // MILSERVE_CLIENT_CPP_CONNECT_OPTIONS_H_
