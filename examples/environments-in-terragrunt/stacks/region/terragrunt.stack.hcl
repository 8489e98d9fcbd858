unit "network" {
  source                  = "${dirname(find_in_parent_folders("root.hcl"))}/units/network"
  path                    = "network"
  no_dot_terragrunt_stack = true
}
unit "database" {
  source                  = "${dirname(find_in_parent_folders("root.hcl"))}/units/database"
  path                    = "database"
  no_dot_terragrunt_stack = true
}
unit "app" {
  source                  = "${dirname(find_in_parent_folders("root.hcl"))}/units/app"
  path                    = "app"
  no_dot_terragrunt_stack = true
}
unit "alarm" {
  source                  = "${dirname(find_in_parent_folders("root.hcl"))}/units/alarm"
  path                    = "alarm"
  no_dot_terragrunt_stack = true
}
