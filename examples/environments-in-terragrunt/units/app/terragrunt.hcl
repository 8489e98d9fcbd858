include "root" { path = find_in_parent_folders("root.hcl") }
dependency "network" {
  config_path  = "../network"
  mock_outputs = { subnet = "mock" }
}
dependency "database" {
  config_path  = "../database"
  mock_outputs = { address = "mock" }
}
inputs = { subnet = dependency.network.outputs.subnet, database = dependency.database.outputs.address }
