# Whatever a user can name or write holds an element, which must stay text.
tosca_definitions_version: terrace_1_0
description: &markup '"''></textarea></title></svg><intruder>&amp;'
inputs:
  <intruder>: {default: *markup, description: *markup}
  lines: {default: [*markup]}
labels:
  owner: {values: [<intruder>]}
resource_groups:
  <intruder>: 'true'
node_templates:
  '"><intruder>/..?a=b#c':
    type: terraform.Module
    properties: {source: module, variables: {text: *markup}}
  talker:
    type: cloudify.nodes.Root
    relationships: [{type: cloudify.relationships.depends_on, target: '"><intruder>/..?a=b#c'}]
    interfaces:
      cloudify.interfaces.lifecycle:
        create: {implementation: talk.sh, inputs: {text: *markup}}
outputs:
  <intruder>: {description: *markup, value: *markup}
