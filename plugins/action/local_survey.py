from ..plugin_utils._ansible.local_survey_action import LocalSurveyAction


class ActionModule(LocalSurveyAction):
    pass
