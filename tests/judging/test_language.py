import subprocess
import sys

import pytest

from apps.judging.text.language import language, may_be_english


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Where is my order?", "en"),
        ("Refunds are paid within 5 business days.", "en"),
        ("Wie lange dauert die Erstattung?", "de"),
        ("¿Cuánto tarda el reembolso?", "es"),
        ("Vous avez 30 jours pour le retourner.", "fr"),
        ("Você pode devolver em 30 dias.", "pt"),
        ("我的 iPhone 什么时候到？", "zh"),
        ("返品はできますか", "ja"),
        ("Sure!", None),
        ("Express shipping costs 25 dollars per order.", "en"),
        ("**Gute Nachricht!** 🎉 Der Versand ist kostenlos: https://example.com/free-shipping-for-all", "de"),
        ("Вы можете вернуть товар в течение 30 дней.", "ru"),
        ("Rio de Janeiro", None),
        ("excess on plus?", None),
        ("12:30, 60GB, $25", None),
        ("Podeu tornar el producte en un termini de trenta dies, i és gratuït.", None),
        ("Your order is on the way. Ihre Bestellung ist auf dem Weg.", None),
    ],
)
def test_language(text, code):
    assert language(text) == code


@pytest.mark.parametrize(
    "text", ["Quayside only", "60GB", "Sauna 18+", "Leap", "Plus", "Leonardo da Vinci", "5 µg", "No.", ""]
)
def test_names_figures_and_short_notes_may_be_english(text):
    assert may_be_english(text)


@pytest.mark.parametrize(
    "text", ["Entro 14 giorni", "Nee, alleen met kaart", "6个月", "Да", "Innerhalb von 14 Tagen"]
)
def test_short_foreign_phrases_are_not_english(text):
    assert not may_be_english(text)


def test_the_library_is_not_loaded_until_a_language_is_asked_for():
    script = "import sys, apps.judging.text.language; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
