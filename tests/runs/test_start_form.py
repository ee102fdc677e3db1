from apps.llm.models import ProjectModels, Provider
from tests.support.provider import StandIn
from tests.support.runs import questions


def test_it_warns_if_the_judges_provider_failed_its_last_test(actor, owner, project, serve, as_owner):
    StandIn(serve).add_for(owner)
    testset = questions(actor, project, 1)
    for status, built_in, warns in [
        ("not_answering", "", True),
        ("connected", "", False),
        ("not_answering", "rules", False),
    ]:
        Provider.objects.update(status=status)
        ProjectModels.objects.update_or_create(project=project, defaults={"built_in_judge": built_in})
        for page in (project, testset):
            assert ("failed its last test" in as_owner.get(page.get_absolute_url()).text) == warns, (
                status,
                built_in,
            )
