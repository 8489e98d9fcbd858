stack "eu" {
  source = "../stacks/region"
  path   = "eu"
}
stack "us" {
  source = "../stacks/region"
  path   = "us"
}
