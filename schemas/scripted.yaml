# What `plugin:terrace-script-resources` imports. docs/script-resources.md explains it.

plugins:
  scripted:
    executor: central_deployment_agent
    package_name: terrace-script-resources
    install: false

data_types:
  shell.ScriptCommands:
    properties:
      create: {type: string, description: The text of the script that makes the resource.}
      read: {type: string, required: false, description: Prints the resource as a JSON object or prints nothing if it is gone.}
      update: {type: string, required: false, description: Without it a change replaces the resource.}
      delete: {type: string, description: The text of the script that removes the resource.}

  shell.DataCommands:
    properties:
      read: {type: string, description: The text of a script that prints a JSON object.}

node_types:
  shell.Script:
    derived_from: cloudify.nodes.Root
    properties:
      lifecycle_commands: {type: shell.ScriptCommands, description: The text of each script.}
      triggers: {type: dict, required: false, description: Any change replaces the resource.}
      <<: &shell
        environment: {type: dict, required: false, description: Variables for the scripts.}
        sensitive_environment: {type: dict, required: false, description: Variables whose values are masked.}
        interpreter: {type: list, required: false, description: What gets a script's text as its last argument. The default is /bin/sh -c.}
        working_directory: {type: string, default: ., description: Where scripts run. A relative path is in a copy of the blueprint.}
        timeout: &timeout {required: false, description: The most seconds that one script may take.}
    interfaces: &operations
      cloudify.interfaces.lifecycle:
        start: scripted.resource.apply
        update: scripted.resource.apply
        heal: scripted.resource.apply
        delete: scripted.resource.delete
        check_drift: scripted.resource.check_drift
      cloudify.interfaces.validation:
        check_status: scripted.resource.check_status

  shell.Data:
    derived_from: cloudify.nodes.Root
    properties:
      lifecycle_commands: {type: shell.DataCommands, description: The text of the read script.}
      <<: *shell
    interfaces: *operations

  multiverse.Resource:
    derived_from: cloudify.nodes.Root
    properties:
      executor: {type: string, description: The program that is given the script and the event.}
      script: {type: string, description: A file of the blueprint or an absolute path.}
      id_key: {type: string, description: The member of the result that is the resource's id.}
      data: {description: The script's input. Anything but a string is written as JSON.}
      timeout: *timeout
    interfaces: *operations
