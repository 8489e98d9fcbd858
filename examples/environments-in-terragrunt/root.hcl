terraform {
  source = "${get_parent_terragrunt_dir()}/../environments/modules//${basename(get_terragrunt_dir())}"
}
remote_state {
  backend  = "pg"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { schema_name = replace(path_relative_to_include(), "/.terragrunt-stack", "") }
}
errors {
  retry "pg" {
    retryable_errors   = ["(?s).*locked for workspace creation.*", "(?s).*duplicate key.*"]
    max_attempts       = 9
    sleep_interval_sec = 1
  }
}
inputs = merge({ replicas = 1 }, read_terragrunt_config(find_in_parent_folders("env.hcl")).inputs, {
  name = "${basename(dirname(find_in_parent_folders("env.hcl")))}-${basename(dirname(get_terragrunt_dir()))}"
})
