from ..plugin_utils._ansible.info_action import InfoAction


class ActionModule(InfoAction):
    check_name = "cluster_health"
