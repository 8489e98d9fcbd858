# What `plugin:cloudify-utilities-plugin` imports. Only its key pair type is provided.

plugins:
  keys:
    executor: central_deployment_agent
    package_name: cloudify-utilities-plugin
    install: false

data_types:
  cloudify.datatypes.key:
    properties:
      key_name:
        description: The secrets are KEY_NAME_private and KEY_NAME_public. The default is DEPLOYMENT-INSTANCE.
        type: string
        required: false
      algorithm:
        description: Only RSA is supported.
        type: string
        default: RSA
      bits:
        type: integer
        default: 2048
      openssh_format:
        description: The public key is always in OpenSSH's format, so false is refused.
        type: boolean
        required: false
      private_key_path:
        description: A file to write the private key to. Another's file is never overwritten.
        type: string
        required: false
      public_key_path:
        description: A file to write the public key to. Another's file is never overwritten.
        type: string
        required: false
      comment:
        description: Text to end the public key with.
        type: string
        required: false
      passphrase:
        description: Refused, since the key would not be encrypted with it.
        type: string
        required: false
      unvalidated:
        description: Accepted and ignored.
        required: false

node_types:
  cloudify.nodes.keys.RSAKey:
    derived_from: cloudify.nodes.Root
    properties:
      resource_config:
        type: cloudify.datatypes.key
        required: true
      use_secret_store:
        description: Whether to keep the pair as two secrets.
        type: boolean
        default: true
      use_secrets_if_exist:
        description: Whether to use the two secrets if they exist already. They are then left in place at uninstall.
        type: boolean
        default: false
      key_name:
        description: An older place for resource_config.key_name.
        type: string
        required: false
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: keys.cloudify_ssh_key.operations.create
          inputs:
            store_public_key_material:
              description: Whether to set the runtime property public_key_export.
              type: boolean
              default: true
            store_private_key_material:
              description: Whether to set the runtime property private_key_export.
              type: boolean
              default: false
        delete:
          implementation: keys.cloudify_ssh_key.operations.delete

  cloudify.keys.nodes.RSAKey:
    derived_from: cloudify.nodes.keys.RSAKey
