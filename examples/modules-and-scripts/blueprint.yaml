tosca_definitions_version: terrace_1_0

description: >
  A module's output reaches a script, whose runtime property reaches a second
  module. The "workers" are files in a directory, so nothing else is needed.

inputs:
  directory: {type: string, description: An absolute path for the workers' files.}
  engine: {type: string, default: postgres}

node_templates:
  database:
    type: terraform.Module
    properties:
      source: modules/database
      variables:
        engine: {get_input: engine}

  worker:
    type: cloudify.nodes.SoftwareComponent
    relationships:
      - {type: cloudify.relationships.connected_to, target: database}
    interfaces:
      cloudify.interfaces.lifecycle:
        start: &start
          implementation: scripts/start.sh
          inputs:
            directory: {get_input: directory}
            database: {get_output: [database, url]}
        update: *start
        heal: *start
        stop: scripts/stop.sh
      cloudify.interfaces.validation:
        check_status: scripts/check.py

  balancer:
    type: terraform.Module
    properties:
      source: modules/balancer
      variables:
        workers: {get_attributes_list: [worker, file]}

outputs:
  workers:
    value: {get_output: [balancer, workers]}
