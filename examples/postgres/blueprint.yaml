tosca_definitions_version: terrace_1_0

description: >
  Roles, a database and grants on a PostgreSQL server that you have. The grants
  keep their state in that server. First store its superuser's password:
  terrace secrets create postgres_password -f FILE

inputs:
  host: {type: string, default: localhost}
  port: {type: integer, default: 5432}
  user: {type: string, default: postgres}
  database: {type: string, default: shop}

dsl_definitions:
  # The provider and the pg backend both read these.
  server: &server
    PGHOST: {get_input: host}
    PGPORT: {get_input: port}
    PGUSER: {get_input: user}
    PGPASSWORD: {get_secret: postgres_password}
    PGSSLMODE: disable

node_templates:
  roles:
    type: terraform.Module
    properties:
      source: modules/roles
      environment_variables: *server
      variables:
        prefix: {get_input: database}

  databases:
    type: terraform.Module
    check_destroy: true
    properties:
      source: modules/databases
      environment_variables: *server
      variables:
        name: {get_input: database}
        owner: {get_output: [roles, owner]}

  grants:
    type: terraform.Module
    properties:
      source: modules/grants
      environment_variables: *server
      backend:
        name: pg
        options: {conn_str: 'dbname=postgres', schema_name: terrace_grants}
      variables:
        database: {get_output: [databases, name]}
        reader: {get_output: [roles, reader]}

outputs:
  reader:
    value: {get_output: [roles, reader]}
  reader_password:
    value: {get_output: [roles, reader_password]}
