include "root" { path = find_in_parent_folders("root.hcl") }
dependency "network" {
  config_path  = "../network"
  mock_outputs = { subnet = "mock" }
}
inputs = dependency.network.outputs
