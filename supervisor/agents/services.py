"""Where each provider's models are served, and which variables hold its login."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit


class Service(NamedTuple):
    domain: str
    variables: tuple[str, ...] = ()
    refreshes_at: tuple[str, ...] = ()
    """Where a subscription's token is renewed."""


ANTHROPIC = Service(
    "api.anthropic.com", ("ANTHROPIC_*",), ("platform.claude.com", "console.anthropic.com")
)
OPENAI = Service("api.openai.com", ("OPENAI_*",), ("auth.openai.com",))
CHATGPT = Service("chatgpt.com", (), ("auth.openai.com",))

BY_PROVIDER = {
    "anthropic": ANTHROPIC,
    "openai": OPENAI,
    "openai-codex": CHATGPT,
    "google": Service("generativelanguage.googleapis.com", ("GEMINI_API_KEY",)),
    "github-copilot": Service(
        "*.githubcopilot.com", ("COPILOT_GITHUB_TOKEN",), ("api.github.com",)
    ),
    "cerebras": Service("api.cerebras.ai", ("CEREBRAS_API_KEY",)),
    "deepseek": Service("api.deepseek.com", ("DEEPSEEK_API_KEY",)),
    "fireworks": Service("api.fireworks.ai", ("FIREWORKS_API_KEY",)),
    "groq": Service("api.groq.com", ("GROQ_API_KEY",)),
    "mistral": Service("api.mistral.ai", ("MISTRAL_API_KEY",)),
    "moonshotai": Service("api.moonshot.ai", ("MOONSHOT_API_KEY",)),
    "opencode": Service("opencode.ai", ("OPENCODE_API_KEY",)),
    "openrouter": Service("openrouter.ai", ("OPENROUTER_API_KEY",)),
    "xai": Service("api.x.ai", ("XAI_API_KEY",)),
    "zai": Service("api.z.ai", ("ZAI_API_KEY",)),
}


def vertex(region: str) -> Service:
    host = f"aiplatform.{region}.rep" if region in ("us", "eu") else f"{region}-aiplatform"
    return Service(f"{host.removeprefix('global-')}.googleapis.com", (), ("oauth2.googleapis.com",))


def domains(service: Service | None, *base_urls: object) -> Iterator[str]:
    """The base URLs that the user has configured, if any, take the place of its usual host."""
    configured = [each for url in base_urls if (each := _domain_of(url))]
    yield from configured
    if service:
        yield from service.refreshes_at if configured else (service.domain, *service.refreshes_at)


def _domain_of(url: object) -> str | None:
    with suppress(ValueError):
        if isinstance(url, str) and (parts := urlsplit(url)).hostname:
            host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
            return f"{host}:{parts.port or (80 if parts.scheme == 'http' else 443)}"
    return None
