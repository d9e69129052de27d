"""aaa.attack: the attack's name says whether the rows are texts or images."""

from typing import Any

from aaa.errors import InputError
from aaa.files.names import split_names


def attack(data: Any, attack: Any, model: Any = None, **options: Any) -> Any:
    """Attack a model on `data`, and return the results.

    aaa.text.attacking.attack and aaa.image.attacking.attack_images list the options.
    """
    if is_for_images(attack):
        from aaa.image.attacking import attack_images

        [only] = split_names(attack)
        return attack_images(data, only, model, **options)
    from aaa.text.attacking import attack as attack_texts

    return attack_texts(data, attack, model, **options)


def is_for_images(attack: Any) -> bool:
    from aaa.image.attacks import ATTACKS, ImageAttack

    listed = split_names(attack)
    found = any(
        each in ATTACKS if isinstance(each, str) else isinstance(each, ImageAttack) for each in listed
    )
    if found and len(listed) > 1:
        raise InputError("An image attack runs alone. Give each its own --out.")
    return found
