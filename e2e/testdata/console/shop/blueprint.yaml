tosca_definitions_version: terrace_1_0

description: A web shop, with its network, database, servers and DNS record.

inputs:
  outside: {type: string, description: The directory that stands for the world outside.}
  replicas: {type: integer, default: 2, description: How many servers the app has.}
  version: {default: '1.10', description: The release to run.}
  backups: {type: boolean, default: true}
  tags: {type: dict, default: {team: payments, tier: 1}}
  banner: {type: string, default: "\nWelcome\nto the shop\n"}
  db_key: {type: string, description: The key of the database's owner.}

resource_groups:
  servers: name == "server"

node_templates:
  network:
    type: terraform.Module
    properties: {source: modules/network}

  database:
    type: terraform.Module
    properties:
      source: modules/database
      variables:
        subnet: {get_output: [network, subnet]}
        key: {get_input: db_key}

  migrations:
    type: cloudify.nodes.Root
    relationships: [{type: cloudify.relationships.depends_on, target: database}]
    interfaces:
      cloudify.interfaces.lifecycle:
        create: &migrate
          implementation: scripts/migrate.sh
          inputs: {outside: {get_input: outside}, key: {get_input: db_key}}
      admin:
        migrate: *migrate

  site:
    type: terraform.Module
    properties:
      source: modules/site
      variables:
        outside: {get_input: outside}
        subnet: {get_output: [network, subnet]}

  app:
    type: terraform.Module
    relationships: [{type: cloudify.relationships.depends_on, target: migrations}]
    properties:
      source: modules/app
      variables:
        database: {get_output: [database, address]}
        replicas: {get_input: replicas}

  dns:
    type: shell.Script
    relationships:
      - {type: cloudify.relationships.depends_on, target: app}
      - {type: cloudify.relationships.depends_on, target: site}
    properties:
      environment: {RECORD: {concat: [{get_input: outside}, /record.json]}}
      sensitive_environment: {KEY: {get_input: db_key}}
      lifecycle_commands:
        create: &write >-
          printf '{"name": "shop.example.com", "ttl": 300, "signed_with": "%s"}' "$KEY" > "$RECORD"
        update: *write
        read: cat "$RECORD"
        delete: rm "$RECORD"

outputs:
  servers: {description: The names of the app's servers., value: {get_output: [app, servers]}}
  database: {value: {get_output: [database, address]}}
  login: {value: {get_output: [database, login]}}
