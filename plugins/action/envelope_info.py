from ..plugin_utils._info import InfoAction


class ActionModule(InfoAction):
    check_name = "envelope"
