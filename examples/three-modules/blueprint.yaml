tosca_definitions_version: terrace_1_0

description: >
  Three modules, each feeding the next. They use only Terraform's built-in
  terraform_data, so they need no cloud account and no provider.

inputs:
  env: {type: string, default: dev}

node_templates:
  network:
    type: terraform.Module
    properties:
      source: modules/network
      variables:
        env: {get_input: env}

  database:
    type: terraform.Module
    properties:
      source: modules/database
      variables:
        subnet: {get_output: [network, subnet_id]}

  app:
    type: terraform.Module
    properties:
      source: modules/app
      variables:
        subnet: {get_output: [network, subnet_id]}
        database: {get_output: [database, address]}
        replicas: {expr: 'inputs.env == "prod" ? 3 : 1'}

outputs:
  servers:
    description: The names of the app's servers.
    value: {get_output: [app, servers]}
  database:
    value: {get_output: [database, address]}
