"""The settings of search and hints."""

from trajectories.settings import Section


class SearchSettings(Section):
    name = "search"

    #: A model on the Hugging Face hub, a folder (absolute, or from `~`), or `off`.
    model: str = "Xenova/all-MiniLM-L6-v2"
    #: The URL of a Chroma server to use instead of the embedded one.
    chroma_url: str = ""


class HintSettings(Section):
    name = "hints"

    prompts: bool = True
    files: bool = True
    failures: bool = True
