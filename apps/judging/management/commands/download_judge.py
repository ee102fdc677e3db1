from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from apps.judging.judge import ProgressLog
from apps.judging.local.download import download, download_embeddings, uses_own_model
from apps.judging.local.models import CannotLoad
from apps.judging.local.packs import DEFAULT_MODEL, ENGLISH, MULTILINGUAL, hub_home
from apps.projects.commands import BadInput, ProductCommand


class Command(ProductCommand):
    help = "Download and prepare the built-in judge's English model, so that runs need no network for it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--all", action="store_true", help="The model for other languages too.")

    def handle(self, *_: str, **options: Any) -> None:
        model = settings.AUDITOR_LOCAL_MODEL or DEFAULT_MODEL
        for pack in (ENGLISH, MULTILINGUAL) if options["all"] else (ENGLISH,):
            try:
                download(pack, model, ProgressLog(self.say))
                if uses_own_model(pack, model):
                    from apps.judging.local.inference import LoadedModels  # slow to load

                    self.say(f"Loading {model}")
                    LoadedModels(pack, model)  # the first load stores what makes later ones quick
                    download_embeddings(pack, ProgressLog(self.say))  # a log's topics need it
            except CannotLoad as error:
                raise BadInput(error) from None
            self.say(f"The built-in judge's {pack.name} model is ready in {hub_home()}.")
