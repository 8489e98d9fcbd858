tosca_definitions_version: terrace_1_0

description: >
  Three address records in a service that has no Terraform provider, between the
  module that plans them and the module that uses them. One is kept by a shell
  script, one by Python and one by Go. Start the service first, with
  "python3 service.py". It needs curl, Python and Go.

inputs:
  env: {type: string, default: dev}
  service: {type: string, default: 'http://127.0.0.1:8053'}

node_templates:
  zone:
    type: terraform.Module
    properties:
      source: modules/zone
      variables:
        env: {get_input: env}

  www:
    type: shell.Script
    properties:
      lifecycle_commands:
        create: sh scripts/record.sh put
        read: sh scripts/record.sh get
        update: sh scripts/record.sh put
        delete: sh scripts/record.sh delete
      environment:
        SERVICE: {get_input: service}
        NAME: {get_output: [zone, hosts, www, name]}
        ADDRESS: {get_output: [zone, hosts, www, address]}
      # An update under another name would leave the old record behind.
      triggers:
        name: {get_output: [zone, hosts, www, name]}

  api:
    type: multiverse.Resource
    properties:
      executor: python3
      script: scripts/record.py
      id_key: url
      data:
        url: {concat: [{get_input: service}, /records/, {get_output: [zone, hosts, api, name]}]}
        address: {get_output: [zone, hosts, api, address]}

  # With no update script, any change replaces the record.
  mail:
    type: shell.Script
    properties:
      lifecycle_commands:
        create: go run scripts/record.go PUT
        read: go run scripts/record.go GET
        delete: go run scripts/record.go DELETE
      environment:
        SERVICE: {get_input: service}
        NAME: {get_output: [zone, hosts, mail, name]}
        ADDRESS: {get_output: [zone, hosts, mail, address]}

  site:
    type: terraform.Module
    properties:
      source: modules/site
      variables:
        hosts:
          - {get_output: [www, name]}
          - {get_output: [api, name]}
          - {get_output: [mail, name]}

outputs:
  summary:
    value: {get_output: [site, summary]}
