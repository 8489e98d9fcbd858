tosca_definitions_version: terrace_1_0

description: >
  A state backend that needs no server. The network keeps its state there, so
  plain Terraform can reach it too, with the address and password of the outputs.

node_templates:
  states:
    type: terraform.Backend

  network:
    type: terraform.Module
    properties:
      source: modules/network
      backend:
        name: http
        options:
          address: &network {concat: [{get_attribute: [states, address]}, /network]}
          lock_address: *network
          unlock_address: *network
          username: {get_attribute: [states, username]}
        credentials:
          TF_HTTP_PASSWORD: {get_attribute: [states, password]}

  # Its state is in the store, and the backend serves that too.
  app:
    type: terraform.Module
    properties:
      source: modules/app
      variables:
        subnet: {get_output: [network, subnet_id]}

outputs:
  network_state: {value: *network}
  app_state:
    value: {concat: [{get_attribute: [states, url]}, /state/deployments/, {get_sys: [deployment, id]}, /app]}
  username: {value: {get_attribute: [states, username]}}
  password: {value: {get_attribute: [states, password]}}
