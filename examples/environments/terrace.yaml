deployments:
  dev: {blueprint: &estate blueprint.yaml, inputs: [envs/dev.yaml]}
  staging: {blueprint: *estate, inputs: [envs/staging.yaml]}
  prod: {blueprint: *estate, inputs: [envs/prod.yaml]}
