from ..plugin_utils._ansible.begin_action import BeginAction


class ActionModule(BeginAction):
    pass
