from ..plugin_utils._ansible.gate_action import GateAction


class ActionModule(GateAction):
    pass
