"""What a channel's name says about it, for sources that declare no useful type."""

import re

MUSCLE, HEART, EYES = "muscle", "heart", "eye movement"
BODY, MOVEMENT = "a body sensor", "movement"
TRIGGER, BOOKKEEPING, AUXILIARY = "a trigger", "bookkeeping", "an auxiliary input"

# These count inside a word too, since clinics add a side or a site: "EMGL1", "LEOG", "chinEMG".
_ANYWHERE = {MUSCLE: "emg", HEART: "e[ck]g", EYES: "eog"}

# These count as any word of a name: "POL DC01", "Left grip", "ForceHandle1".
_WORDS = {
    MUSCLE: r"[lr]?(chin|delt(oid)?|biceps?|triceps?|flexor|extensor|trapezius|masseter|tibialis|"
    r"leg)",
    HEART: r"heart|heartrate|pulse|pulserate|pleth|ppg",
    EYES: r"eye[lrxy]?|gaze|pupil",
    BODY: r"air|resp|respiration|breath(ing)?|airflow|thorax|chest|abd|abdomen|snore|osat|gsr|eda|"
    r"temperature|cannula|thermistor|nasal|pressure|effort",
    MOVEMENT: r"[lr]?(force|grip|gripforce|torque)|accel(erometer|eration)?|acc[xyz]|gyro(scope)?|"
    r"gyro?[xyz]|ergo|(data)?glove|finger|position|pos[xyz]|cursor|joystick|velocity|gonio(meter)?|"
    r"lever|dynamometer|loadcell|rotation",
    TRIGGER: r"triggers?|trig|trg|status|markers?|mkr|events?|sync|ttl|photic|photodiode|digital|"
    r"stim(ulus|ulation)?|diode|photosensor|button|keypress",
    BOOKKEEPING: r"(sample|packet|package)?counter|timestamps?|battery|packet|validation|quality|"
    r"ibi|bursts|suppr|annotations?|sawtooth|impedance",
    AUXILIARY: r"aux|audio|microphone|sound|speaker",
}

# These count as the whole name, after a vendor's prefix. With a number, most are electrodes:
# "LOC" is beside the eye, and "LOC3" is on the lateral occipital cortex.
_WHOLE = {
    MUSCLE: r"([lr][ _-]?)?(fdi|apb|adm|fcr|fcu|ecr|ecu|edc|fds)([ _-]?[lr])?",
    HEART: r"hr|pr|(puls|beat)[+-].*",
    EYES: r"[lr]oc|orb[+-].*",
    BODY: r"(s[ap]o2|etco2|co2).*|temp|flow|ptaf|abp|nibp|(thor|abdo)[+-].*",
    MOVEMENT: r"xyz[+-].*|thumb|wrist|elbow|knee",
    TRIGGER: r"mark ?\d*|d(ig)?[ _-]?(in|out)[ _-]?\d+",
    BOOKKEEPING: r"\$.*|gnd|ground|time|sample([ _]?(index|number))?|index",
    AUXILIARY: r"dc[ _-]?\d+|mic",
}
_BRAIN = re.compile(r"ecog|[si]eeg|lfp|dbs", re.IGNORECASE)
_GROUND = "POL E"  # Nihon Kohden's
_VENDOR_PREFIX = re.compile(r"^(pol|eeg)[ _:-]+", re.IGNORECASE)
_REFERENCE_SUFFIX = re.compile(r"-(ref\d?|le|avg?|gnd)$", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_AXIS = re.compile(r".+[_ .:-][xyz]", re.IGNORECASE)

# These are also short for parts of the brain, such as the anterior cingulate cortex. They count
# only at the very start of a name, so that "LACC1" and "POL ACC1" stay electrodes.
_DOUBTFUL = {MOVEMENT: r"(acc|pos|mov)(?![a-z]).*", TRIGGER: r"sti(?![a-z]).*"}

_SPARE_INPUT = re.compile(r"(exg|ainp?|adc|analog|bip)(?![a-z]).*", re.IGNORECASE)


def kind_by_name(label: str, doubtful: bool = True) -> str:
    """What a channel of this name records, such as `MUSCLE`. It is empty if that may be brain.

    With `doubtful`, names count that could also be those of electrodes.
    """
    if label.strip() == _GROUND:
        return BOOKKEEPING
    name = _REFERENCE_SUFFIX.sub("", _VENDOR_PREFIX.sub("", label.strip()))
    words = [word.lower() for word in _WORD.findall(name)] + re.findall("[a-z]+", name.lower())
    for kind, pattern in _ANYWHERE.items():
        if re.search(pattern, name, re.IGNORECASE):
            return kind
    # "ECoG_finger1" is over the finger's cortex, but "ECoG_trigger" is no electrode.
    kinds = (TRIGGER, BOOKKEEPING, AUXILIARY) if _BRAIN.search(name) else _WORDS
    for kind in kinds:
        if any(re.fullmatch(_WORDS[kind], word) for word in words):
            return kind
    for kind, pattern in _WHOLE.items():
        if re.fullmatch(pattern, name, re.IGNORECASE):
            return kind
    for kind, pattern in _DOUBTFUL.items():
        if doubtful and re.fullmatch(pattern, label.strip(), re.IGNORECASE):
            return kind
    return MOVEMENT if _AXIS.fullmatch(name) else ""


def names_other_organ(text: str) -> bool:
    """For the name of a group or a place, where "finger" may well mean a part of the cortex."""
    return any(re.search(pattern, text, re.IGNORECASE) for pattern in _ANYWHERE.values())


def is_spare_input(name: str) -> bool:
    """Whether it is an amplifier's general-purpose socket, which could carry any signal."""
    return _SPARE_INPUT.fullmatch(name) is not None
