"""GitHub may stop showing a pull request to a login that is still good."""

from support.github import until_pull_request
from support.repos import commit_step


def test_it_has_one_alert_until_github_answers_again(heeler, github):
    heeler.run_plan(commit_step("a"))
    heeler("plan", "land", "work", "--pr")
    answer = github.answer

    def refuse(*request):
        answer(*request)
        return 403, {"message": "Resource protected by organization SAML enforcement."}

    github.answer = refuse
    heeler.until_event("pull_request.alert")
    github.until_asked(times=1)
    (alert,) = heeler("alerts")["alerts"]
    assert alert["kind"] == "failure" and "SAML" in alert["message"]
    github.answer = answer
    until_pull_request(heeler, alert=None, trouble=None)
    assert len(heeler.events("pull_request.alert")) == 1
