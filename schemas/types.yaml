# The built-in types, which cloudify/types/types.yaml imports.

plugins:
  script: &built_in {executor: central_deployment_agent, install: false}
  agent: *built_in
  default_workflows: *built_in
  cfy_extensions: *built_in

dsl_definitions:
  - &optional {required: false}
  - &optional_string {type: string, required: false}
  - &optional_integer {type: integer, required: false}
  - &optional_boolean {type: boolean, required: false}
  - &no {type: boolean, default: false}
  - &yes {type: boolean, default: true}
  - &empty_map {default: {}}

data_types:
  cloudify.datatypes.AgentConfig:
    properties:
      install_method: {type: string, default: remote}
      port: {type: integer, default: 22}
      network: {type: string, default: default}
      service_name: *optional_string
      user: *optional_string
      key: *optional_string
      password: *optional_string
      process_management: *optional
      min_workers: *optional_integer
      max_workers: *optional_integer
      heartbeat: *optional_integer
      disable_requiretty: *optional_boolean
      env: *optional
      extra: *optional
      executable_temp_path: *optional_string
      log_level: *optional_string
      log_max_bytes: *optional_integer
      log_max_history: *optional_integer

  cloudify.datatypes.Blueprint:
    properties:
      external_resource: *no
      id: *optional_string
      main_file_name: {type: string, default: blueprint.yaml}
      blueprint_archive: {type: string, default: ''}
      labels: *optional

  cloudify.datatypes.Deployment:
    properties:
      external_resource: *no
      id: *optional_string
      inputs: *empty_map
      logs: *optional
      auto_inc_suffix: *optional_boolean
      labels: *optional

  cloudify.datatypes.Component:
    properties:
      blueprint: {type: cloudify.datatypes.Blueprint}
      deployment: {type: cloudify.datatypes.Deployment}
      executions_start_args: *empty_map

  cloudify.datatypes.SharedDeployment:
    properties:
      id: {type: string}

  cloudify.datatypes.SharedResource:
    properties:
      deployment: {type: cloudify.datatypes.SharedDeployment}

  cloudify.datatypes.Client:
    properties:
      host: *optional
      port: *optional
      protocol: *optional
      api_version: *optional
      headers: *optional
      query_params: *optional
      cert: *optional
      trust_all: *optional
      username: *optional
      password: *optional
      token: *optional
      tenant: *optional

node_types:
  cloudify.nodes.Root:
    properties:
      use_external_resource: *no
      resource_id: *optional_string
    interfaces:
      cloudify.interfaces.lifecycle:
        precreate: ''
        create: ''
        configure: ''
        start: ''
        poststart: ''
        prestop: ''
        stop: ''
        delete: ''
        postdelete: ''
        preupdate: ''
        update: ''
        postupdate: ''
        update_config: ''
        update_apply: ''
        update_postapply: ''
        preheal: ''
        heal: ''
        postheal: ''
        pull: ''
        check_drift: ''
      cloudify.interfaces.validation: {create: '', delete: '', check_status: '', creation: '', deletion: ''}
      cloudify.interfaces.monitoring: {start: '', stop: ''}

  cloudify.nodes.Tier: &plain {derived_from: cloudify.nodes.Root}
  cloudify.nodes.Volume: *plain
  cloudify.nodes.ObjectStorage: *plain
  cloudify.nodes.Network: *plain
  cloudify.nodes.Subnet: *plain
  cloudify.nodes.Port: *plain
  cloudify.nodes.Router: *plain
  cloudify.nodes.LoadBalancer: *plain
  cloudify.nodes.VirtualIP: *plain
  cloudify.nodes.SecurityGroup: *plain
  cloudify.nodes.SoftwareComponent: *plain
  cloudify.nodes.Database: *plain
  cloudify.nodes.ApplicationModule: *plain
  cloudify.nodes.DBMS: &software {derived_from: cloudify.nodes.SoftwareComponent}
  cloudify.nodes.ApplicationServer: *software
  cloudify.nodes.MessageBusServer: *software

  cloudify.nodes.WebServer:
    <<: *software
    properties:
      port: {default: 80}

  cloudify.nodes.CloudifyManager:
    <<: *software
    properties:
      cloudify: *optional
      cloudify_packages: {}

  cloudify.nodes.Compute:
    <<: *plain
    properties:
      ip: {default: ''}
      os_family: {default: linux}
      install_agent: {default: ''}
      cloudify_agent: *empty_map
      agent_config: {type: cloudify.datatypes.AgentConfig}
    interfaces:
      cloudify.interfaces.host: {get_state: ''}
      cloudify.interfaces.monitoring_agent: {install: '', start: '', stop: '', uninstall: ''}
      cloudify.interfaces.cloudify_agent:
        create: agent.cloudify_agent.installer.operations.create
        configure: agent.cloudify_agent.installer.operations.configure
        start: agent.cloudify_agent.installer.operations.start
        stop: agent.cloudify_agent.installer.operations.stop
        delete: agent.cloudify_agent.installer.operations.delete
        restart: agent.cloudify_agent.installer.operations.restart

  cloudify.nodes.Container: {derived_from: cloudify.nodes.Compute}

  cloudify.nodes.FileSystem:
    <<: *plain
    properties:
      partition_type: {type: integer, default: 83}
      fs_type: {type: string}
      fs_mount_path: {type: string}

  cloudify.nodes.Component:
    <<: *plain
    properties: &child_properties
      resource_config: {type: cloudify.datatypes.Component}
      client: *empty_map
      plugins: *empty_map
      secrets: *empty_map
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_extensions.cloudify_types.component.upload_blueprint
        configure: cfy_extensions.cloudify_types.component.create
        start:
          implementation: cfy_extensions.cloudify_types.component.execute_start
          inputs:
            workflow_id: {type: string, default: install}
        stop:
          implementation: cfy_extensions.cloudify_types.component.execute_start
          inputs:
            workflow_id: {type: string, default: uninstall}
        delete: cfy_extensions.cloudify_types.component.delete
        check_drift: cfy_extensions.cloudify_types.component.check_drift
        heal: cfy_extensions.cloudify_types.component.heal
        update: cfy_extensions.cloudify_types.component.update
        pull: cfy_extensions.cloudify_types.component.refresh
      cloudify.interfaces.validation:
        check_status: cfy_extensions.cloudify_types.component.check_status

  cloudify.nodes.ServiceComponent: {derived_from: cloudify.nodes.Component}

  cloudify.nodes.Blueprint:
    <<: *plain
    properties:
      <<: *child_properties
      resource_config: {type: cloudify.datatypes.Blueprint}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_extensions.cloudify_types.blueprint.upload
        delete: cfy_extensions.cloudify_types.blueprint.delete

  cloudify.nodes.SharedResource:
    <<: *plain
    properties:
      resource_config: {type: cloudify.datatypes.SharedResource}
      client: {type: cloudify.datatypes.Client}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_extensions.cloudify_types.shared_resource.connect_deployment
        pull: cfy_extensions.cloudify_types.shared_resource.refresh
        delete: cfy_extensions.cloudify_types.shared_resource.disconnect_deployment

  cloudify.nodes.PasswordSecret:
    <<: *plain
    properties:
      length: {type: integer, default: 8}
      uppercase: &at_least {type: integer, default: 0}
      lowercase: *at_least
      digits: *at_least
      symbols: *at_least
      secret_name: *optional_string
      use_secret_if_exists: *no
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_extensions.cloudify_types.password_secret.create
        delete: cfy_extensions.cloudify_types.password_secret.delete

relationships:
  cloudify.relationships.depends_on:
    properties:
      connection_type: {default: all_to_all}
    source_interfaces: &relationship_lifecycle
      cloudify.interfaces.relationship_lifecycle: {preconfigure: '', postconfigure: '', establish: '', unlink: '', update: '', check_drift: ''}
    target_interfaces: *relationship_lifecycle

  cloudify.relationships.connected_to: &dependency {derived_from: cloudify.relationships.depends_on}
  cloudify.relationships.contained_in: *dependency
  cloudify.relationships.file_system_depends_on_volume: *dependency
  cloudify.relationships.file_system_contained_in_compute: {derived_from: cloudify.relationships.contained_in}

  cloudify.relationships.depends_on_lifecycle_operation:
    <<: *dependency
    properties:
      operation: {type: string}

  cloudify.relationships.depends_on_shared_resource:
    <<: *dependency
    target_interfaces: &shared_resource_workflows
      cloudify.interfaces.relationship_lifecycle:
        establish: &run_workflow
          implementation: cfy_extensions.cloudify_types.shared_resource.execute_workflow
          inputs:
            workflow_id: {type: string, default: ''}
            parameters: *empty_map
            timeout: {type: integer, default: 10}
        unlink: *run_workflow

  cloudify.relationships.connected_to_shared_resource:
    derived_from: cloudify.relationships.connected_to
    target_interfaces: *shared_resource_workflows

workflows:
  install:
    mapping: default_workflows.cloudify.plugins.workflows.install
    parameters: &filters
      node_ids: {type: list, default: [], description: The nodes to run on. Empty means all.}
      node_instance_ids: {type: list, default: [], description: The instances to run on. Empty means all.}
      type_names: {type: list, default: [], description: The node types to run on with their subtypes. Empty means all.}

  uninstall:
    mapping: default_workflows.cloudify.plugins.workflows.uninstall
    parameters:
      <<: *filters
      ignore_failure: &ignore_failure {type: boolean, default: false, description: Go on uninstalling after an operation fails.}
      recursive: {type: boolean, default: false, description: Uninstall the child deployments first.}
      source: {default: '', description: Another source to destroy modules from.}
      source_path: {type: string, default: '', description: Another root directory inside the source.}
      variables: {type: dict, default: {}, description: Laid over each module's variables.}
      environment_variables: {type: dict, default: {}, description: Laid over each module's environment variables.}
      inputs: {type: dict, default: {}, description: Laid over the deployment's inputs.}

  reinstall:
    mapping: default_workflows.cloudify.plugins.workflows.reinstall
    parameters:
      <<: *filters
      ignore_failure: *ignore_failure

  execute_operation:
    mapping: default_workflows.cloudify.plugins.workflows.execute_operation
    parameters:
      operation: {type: string, description: An operation's full name or its last part.}
      operation_kwargs: &operation_inputs {type: dict, default: {}, description: Inputs for the operation.}
      allow_kwargs_override: {type: boolean, default: null, description: Let these inputs replace the blueprint's.}
      run_by_dependency_order: &unordered {type: boolean, default: false, description: Run on an instance's targets before it.}
      <<: *filters

  start:
    mapping: default_workflows.cloudify.plugins.workflows.start
    parameters: &one_operation
      operation_parms: *operation_inputs
      <<: &ordered
        <<: *filters
        run_by_dependency_order: {<<: *unordered, default: true}

  stop:
    mapping: default_workflows.cloudify.plugins.workflows.stop
    parameters: *one_operation

  pull:
    mapping: default_workflows.cloudify.plugins.workflows.pull
    parameters: *one_operation

  restart:
    mapping: default_workflows.cloudify.plugins.workflows.restart
    parameters:
      <<: *ordered
      stop_parms: *operation_inputs
      start_parms: *operation_inputs

  check_status:
    mapping: default_workflows.cloudify.plugins.workflows.check_status
    parameters:
      <<: *filters
      run_by_dependency_order: *unordered

  check_drift:
    mapping: default_workflows.cloudify.plugins.workflows.check_drift
    parameters: *ordered

  heal:
    mapping: default_workflows.cloudify.plugins.workflows.auto_heal_reinstall_node_subgraph
    parameters:
      node_instance_id: {type: string, default: null, description: Heal only this instance's host and its contents.}
      diagnose_value: {type: string, default: Not provided, description: The reason to log.}
      check_status: *yes
      allow_reinstall: *yes
      force_reinstall: *no
      ignore_failure: {<<: *ignore_failure, default: true}

  scale:
    mapping: default_workflows.cloudify.plugins.workflows.scale_entity
    parameters:
      scalable_entity_name: {type: string, description: A node or a scaling group.}
      delta: {type: integer, default: 1, description: How many instances to add. A negative number removes.}
      scale_compute: {type: boolean, default: false, description: Scale the node's host instead.}
      include_instances: {type: list, default: null, description: The instances to remove first.}
      exclude_instances: {type: list, default: null, description: The instances to keep.}
      ignore_failure: *ignore_failure
      abort_started: *no
      rollback_if_failed: *yes

  rollback:
    mapping: default_workflows.cloudify.plugins.workflows.rollback
    parameters:
      <<: *filters
      full_rollback: {type: boolean, default: false, description: Then uninstall everything.}

  install_new_agents:
    mapping: default_workflows.cloudify.plugins.workflows.install_new_agents
    parameters: *filters

  validate_agents:
    mapping: default_workflows.cloudify.plugins.workflows.validate_agents
    parameters: *filters
