from ..plugin_utils._ansible.survey_action import SurveyAction


class ActionModule(SurveyAction):
    pass
