# What `plugin:cloudify-terraform-plugin` imports. docs/terraform.md explains it.
#
# Operations declare no inputs, so that a run may give any of theirs without
# allow_kwargs_override.

plugins:
  tf:
    executor: central_deployment_agent
    package_name: cloudify-terraform-plugin
    package_version: '0.20.12'

data_types:
  cloudify.types.terraform.DirectoryConfig:
    properties:
      executable_path: {type: string, required: false, description: The Terraform or OpenTofu binary to use.}
      plugins_dir: {type: string, required: false, description: A directory of providers. Nothing is downloaded while it has any.}
      storage_path: {type: string, required: false, description: Accepted and ignored.}

  cloudify.types.terraform.InstallConfig:
    properties:
      use_existing_resource: {type: boolean, default: false, description: Use a binary that is already there and download none.}
      installation_source: {type: string, required: false, description: The path or URL of a zip that holds the binary.}
      plugins: {default: {}, description: Provider zips by HOST/NAMESPACE/TYPE/VERSION/OS_ARCH.}

  cloudify.types.terraform.SourceSpecification:
    properties:
      location: {type: string, description: A path or URL or a git repository.}
      username: {type: string, required: false}
      password: {type: string, required: false}

  cloudify.types.terraform.Backend:
    properties:
      name: {type: string, required: false, description: 'The kind of backend, such as s3.'}
      options: {required: false, description: The body of the backend block.}
      credentials: {required: false, description: Environment variables that the backend needs.}

  cloudify.types.terraform.Provider:
    properties:
      filename: {type: string, required: false, default: provider.tf}
      providers: {type: list, required: false, description: One map of name and options for each provider block.}

  cloudify.types.terraform.RequiredProviders:
    properties:
      filename: {type: string, required: false, default: versions.tf.json}
      required_providers: {type: dict, required: false, description: Each provider's source and version by name.}

  cloudify.types.terraform.RootModule:
    properties:
      source: {required: false, description: 'A directory, archive, .tf file or git repository, as a location or a map of location, username and password.'}
      version: {required: false, description: 'A version constraint, which makes the source the address of a module in a registry.'}
      lock_file: {type: string, required: false, description: A provider lock file by path from the blueprint. terrace lock writes it.}
      contents: {type: string, required: false, description: Inline HCL in place of a source.}
      source_path: {type: string, default: '', description: The root module's directory inside the source.}
      variables: {required: false, default: {}, description: Input variables.}
      default_variables: {type: dict, required: false, description: Variables that only module_defaults sets. One that the module does not declare is dropped.}
      tfvars: {type: string, required: false, description: A variables file by path from the root module or by URL.}
      variables_files: {type: list, required: false, description: More variables files. Later ones win.}
      environment_variables: {required: false, default: {}, description: Added to the environment of every command.}
      backend: {type: cloudify.types.terraform.Backend, default: {}, description: A backend block to generate.}
      backend_config: {type: dict, required: false, description: Backend settings given to init.}
      backend_config_files: {type: list, required: false, description: Files of backend settings by path from the root module or by URL.}
      provider: {default: {}, description: 'Provider blocks to generate, as a map of filename and providers or as the bare list.'}
      required_providers: {type: cloudify.types.terraform.RequiredProviders, default: {}, description: A required_providers block to generate.}
      workspace: {type: string, required: false, description: The workspace. It is created if need be.}
      purge_workspace: {type: boolean, required: false, description: Delete the workspace after a destroy.}
      state_file: {type: string, required: false, description: An existing state to take over if the node has none.}
      targets: {type: list, required: false, description: Resource addresses that plans are limited to.}
      lock: {type: boolean, required: false, description: False turns the backend's state locking off.}
      lock_timeout: {required: false, description: How long to wait for the backend's lock. Seconds or a duration such as 2m.}
      parallelism: {type: integer, required: false, description: How many resources Terraform works on at once.}
      validate: {type: boolean, required: false, description: Run terraform validate before planning.}
      check_destroy: {type: boolean, required: false, description: Refuse an apply that would delete a resource.}
      binary_path: {type: string, required: false, description: The Terraform or OpenTofu binary for this module.}
      plugin_paths: {type: list, required: false, description: Directories of providers. Nothing is downloaded if any is given.}
      flags_override: {type: list, default: [], description: Extra command flags.}
      log_stdout: {type: boolean, default: true, description: False keeps Terraform's progress out of the log.}
      store_output_secrets: {type: dict, required: false, description: The secret to store each named output in.}
      obfuscate_sensitive: {type: boolean, default: false, description: Replace sensitive entries of outputs with asterisks.}

  cloudify.types.terraform.tflint:
    properties:
      enable: &enable {type: boolean, default: false, description: Run the tool before every apply.}
      installation_source: &tool_source {type: string, required: false, description: The path or URL of the tool or of an archive that holds it.}
      executable_path: &tool_path {type: string, required: false, description: The tool's binary. The default is to search PATH.}
      flags_override: &tool_flags {type: list, required: false, description: Extra command flags.}
      env: &tool_env {type: dict, required: false, description: Added to the tool's environment.}
      config: {required: false, description: 'Blocks of .tflint.hcl, each a map of type_name, option_name and option_value.'}

  cloudify.types.terraform.tfsec:
    properties:
      enable: *enable
      installation_source: *tool_source
      executable_path: *tool_path
      flags_override: *tool_flags
      env: *tool_env
      config: {required: false, description: The contents of tfsec's configuration file.}

  cloudify.types.terraform.terratag:
    properties:
      enable: *enable
      installation_source: *tool_source
      executable_path: *tool_path
      flags_override: *tool_flags
      env: *tool_env
      tags: {type: dict, required: false, default: {}, description: Tags for every resource that takes them.}

  cloudify.types.terraform.infracost:
    properties:
      enable: *enable
      installation_source: *tool_source
      executable_path: *tool_path
      flags_override: *tool_flags
      env: *tool_env
      api_key: {type: string, default: ''}

  cloudify.types.terraform.opa:
    properties:
      enable: *enable
      installation_source: *tool_source
      executable_path: *tool_path
      flags_override: *tool_flags
      env: *tool_env
      config: {required: false, description: The contents of OPA's configuration file.}
      policy_bundles: {required: false, description: Policy directories or archives. Each is a location or a map with a path.}

node_types:
  cloudify.nodes.terraform:
    derived_from: cloudify.nodes.SoftwareComponent
    properties:
      terraform_config: {type: cloudify.types.terraform.DirectoryConfig, required: false}
      resource_config: {type: cloudify.types.terraform.InstallConfig}
      use_existing_resource: &old_flag {type: boolean, required: false, description: An older place for this installation setting.}
      installation_source: &old_setting {required: false, description: An older place for this installation setting.}
      plugins: *old_setting
      executable_path: *old_setting
      plugins_dir: *old_setting
      storage_path: *old_setting
    interfaces:
      cloudify.interfaces.lifecycle:
        create: tf.cloudify_tf.tasks.install
        update: tf.cloudify_tf.tasks.install
        delete: tf.cloudify_tf.tasks.uninstall

  cloudify.nodes.terraform.Module:
    derived_from: cloudify.nodes.ApplicationModule
    properties:
      resource_config: {type: cloudify.types.terraform.RootModule}
      provider_upgrade: {type: boolean, default: false, description: Let init choose newer providers and modules.}
      protect: {type: boolean, required: false, description: Refuse to remove the node or to delete or replace anything in it.}
      propagate: {type: boolean, required: false, description: Update the nodes that read its outputs when someone's own Terraform changes them.}
      plan_checks: {type: list, required: false, description: Rules that every plan must pass. Each is a map of rule and message.}
      ignore_drift: {type: list, required: false, description: Resource addresses or attributes whose outside changes are not drift.}
      resource_groups: {type: dict, required: false, description: An expression over resources for each group name.}
      tflint_config: {type: cloudify.types.terraform.tflint}
      tfsec_config: {type: cloudify.types.terraform.tfsec}
      terratag_config: {type: cloudify.types.terraform.terratag}
      infracost_config: {type: cloudify.types.terraform.infracost}
      opa_config: {type: cloudify.types.terraform.opa}
      general_executor_process: {type: dict, default: {max_sleep_time: 300}, description: Accepted and ignored.}
      max_stored_filesize: {type: integer, default: 1000000, description: Accepted and ignored.}
      max_runtime_property_size: {type: integer, default: 1000000, description: Accepted and ignored.}
      store_plugins_dir: {type: boolean, default: false, description: Accepted and ignored.}
      terraform_config: {type: cloudify.types.terraform.DirectoryConfig, required: false}
      use_existing_resource: *old_flag
      installation_source: *old_setting
      plugins: *old_setting
      executable_path: *old_setting
      plugins_dir: *old_setting
      storage_path: *old_setting
    interfaces:
      cloudify.interfaces.lifecycle:
        create: tf.cloudify_tf.tasks.init
        configure: tf.terrace.read_state
        start: tf.cloudify_tf.tasks.apply
        delete: tf.cloudify_tf.tasks.destroy
        update: tf.terrace.update
        heal: tf.terrace.update
        pull: tf.cloudify_tf.tasks.state_pull
        check_drift: tf.cloudify_tf.tasks.check_drift
      cloudify.interfaces.validation:
        check_status: tf.cloudify_tf.tasks.check_status
      terraform:
        apply: tf.cloudify_tf.tasks.apply
        destroy: tf.terrace.destroy
        adopt: tf.terrace.adopt
        plan: tf.cloudify_tf.tasks.plan
        reload: tf.cloudify_tf.tasks.reload_template
        refresh: tf.cloudify_tf.tasks.state_pull
        pull: tf.cloudify_tf.tasks.state_pull
        import_resource: tf.cloudify_tf.tasks.import_resource
        migrate_state: tf.cloudify_tf.tasks.migrate_state
        tflint: tf.cloudify_tf.tasks.tflint
        tfsec: tf.cloudify_tf.tasks.tfsec
        terratag: tf.cloudify_tf.tasks.terratag
        infracost: tf.cloudify_tf.tasks.infracost
        opa: tf.cloudify_tf.tasks.evaluate_opa_policy

  cloudify.nodes.terraform.Backend:
    derived_from: cloudify.nodes.SoftwareComponent
    properties:
      port: {type: integer, required: false, description: The port on 127.0.0.1. The default is a free one that is then kept.}
    interfaces:
      cloudify.interfaces.lifecycle:
        start: tf.terrace.backend.start
        stop: tf.terrace.backend.stop
        delete: tf.terrace.backend.delete
        update: tf.terrace.backend.update
        heal: tf.terrace.backend.start
      cloudify.interfaces.validation:
        check_status: tf.terrace.backend.check_status

relationships:
  cloudify.relationships.terraform.run_on_host:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        preconfigure: tf.cloudify_tf.tasks.set_directory_config

  cloudify.terraform.relationships.run_on_host:
    derived_from: cloudify.relationships.terraform.run_on_host

workflows:
  refresh_terraform_resources:
    mapping: tf.cloudify_tf.workflows.refresh_resources
    parameters: &filters
      node_ids: {type: list, default: [], description: The nodes to run on. Empty means all.}
      node_instance_ids: {type: list, default: [], description: The instances to run on. Empty means all.}

  reload_terraform_template:
    mapping: tf.cloudify_tf.workflows.reload_resources
    parameters:
      <<: &overrides
        <<: *filters
        source: {default: '', description: Another source. Empty means unchanged.}
        source_path: {type: string, default: '', description: Another root directory. Empty means unchanged.}
        variables: {type: dict, default: {}, description: Laid over the node's variables.}
        environment_variables: {type: dict, default: {}, description: Laid over the node's environment variables.}
      destroy_previous: {type: boolean, default: false, description: Destroy what exists before applying.}
      force: {type: boolean, default: false, description: Apply even if the plan differs from a stored one or a checker objects.}

  terraform_plan:
    mapping: tf.cloudify_tf.workflows.terraform_plan
    parameters:
      <<: *overrides
      save_as: {type: string, default: '', description: Keep the plan under this name for terraform.apply.}

  import_terraform_resource:
    mapping: tf.cloudify_tf.workflows.import_resource
    parameters:
      <<: *overrides
      resource_address: {type: string, description: The address that the resource has in the module.}
      resource_id: {type: string, description: The provider's id of the existing object.}

  run_infracost:
    mapping: tf.cloudify_tf.workflows.run_infracost
    parameters:
      <<: *overrides
      infracost_config: {type: dict, default: {}, description: Laid over the node's infracost_config.}

  migrate_state:
    mapping: tf.cloudify_tf.workflows.migrate_state
    parameters:
      <<: *filters
      backend: {type: dict, default: {}, description: The new backend. Empty means the one that the node now has.}
      backend_config: {type: dict, default: {}, description: Settings of the new backend given to init.}

  execute_resource:
    mapping: default_workflows.cloudify.plugins.workflows.execute_resource
    parameters:
      <<: *filters
      outputs: {type: list, default: [], description: The names of the outputs that have changed. Empty means all.}
      mark: {type: boolean, default: true, description: False if their readers were marked as they changed.}

  update_terraform_binary:
    mapping: tf.cloudify_tf.workflows.update_terraform_binary
    parameters:
      <<: *filters
      installation_source: {type: string, description: The path or URL of a zip that holds the new binary.}
