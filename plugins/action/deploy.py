from ..plugin_utils._ansible.deploy_action import DeployAction


class ActionModule(DeployAction):
    pass
