tosca_definitions_version: terrace_1_0

inputs:
  size: {type: string}
  replicas: {type: integer, default: 1}
  regions: {type: list, default: [eu, us]}

module_defaults:
  source: {expr: '"modules/" + node.template'}
  backend:
    name: pg # it connects as PGHOST, PGUSER and so on say
    options: {schema_name: {expr: 'deployment.id + "/" + node.id'}}
  variables:
    name: {expr: 'deployment.id + "-" + each.key'}
    size: {get_input: size}

node_templates:
  network: &regional
    type: terraform.Module
    for_each: inputs.regions
  database:
    <<: *regional
    properties: {variables: {subnet: &subnet {get_output: [network, subnet]}}}
  app:
    <<: *regional
    properties:
      variables:
        subnet: *subnet
        database: {get_output: [database, address]}
        replicas: {get_input: replicas}
  alarm:
    <<: *regional
    properties: {variables: {url: {get_output: [app, url]}}}

outputs:
  urls: {value: {get_output: [app.*, url]}}
