"""Made-up titles for the demo, in words that give each item's genre away."""

from typing import NamedTuple

LABEL = "synthetic"  # a category of every item, so that the data says what it is wherever it goes


class _Words(NamedTuple):
    """13 adjectives and 11 nouns a domain. The counts share no factor, so 143 titles pass with no repeat."""

    adjectives: str
    book: str
    music: str
    film: str


_WORDS = {
    "cosmic": _Words(
        "Orbital Lunar Stellar Distant Solar Galactic Weightless Infinite Martian Astral Quantum Alien Ion",
        "Colony Signal Comet Paradox Voyager Nebula Android Frontier Beacon Observatory Planet",
        "Drift Frequencies Pulse Echoes Transmissions Synths Waves Static Oscillations Loops Drones",
        "Mission Station Invasion Horizon Odyssey Contact Outpost Landing Fleet Eclipse Rescue",
    ),
    "noir": _Words(
        "Crooked Midnight Smoky Rainy Cold Guilty Double Bitter Hard-Boiled Nameless Fatal Shady Loaded",
        "Alibi Detective Witness Motive Informant Confession Dossier Suspect Ransom Verdict Inquest",
        "Blues Saxophone Trumpet Torch-Songs Jazz Nightcap Piano Lounge Bassline Speakeasy Swing",
        "Stakeout Heist Getaway Frame-Up Payoff Precinct Revolver Manhunt Racket Blackmail Lineup",
    ),
    "pastoral": _Words(
        "Quiet Golden Autumn Green Sunlit Country Mossy Upland Dewy Gentle Rustic Early Windswept",
        "Orchard Shepherd Almanac Meadow Beekeeper Hedgerow Cottage Pasture Millpond Garden Heron",
        "Fiddle Reels Banjo Birdsong Jigs Airs Dulcimer Folk-Songs Mandolin Rounds Whistle",
        "Harvest Valley Farm River Village Fields Hills Haymaking Seasons Vineyard Lane",
    ),
    "romantic": _Words(
        "Tender Secret Sweet Blushing Devoted Summer Beloved Candlelit Smitten Wistful First Rosy Shy",
        "Courtship Letters Promise Suitor Engagement Admirer Heart Vow Keepsake Affair Bouquet",
        "Serenade Duets Waltz Ballads Slow-Dance Strings Love-Songs Tango Melodies Crooning Sighs",
        "Kiss Wedding Rendezvous Honeymoon Proposal Embrace Reunion Sweethearts Date Elopement Crush",
    ),
    "comic": _Words(
        "Accidental Wobbly Absurd Clumsy Unlikely Bungled Silly Backwards Soggy Giddy Inflatable Daft Odd",
        "Butler Penguin Uncle Committee Llama Trousers Memoirs Sandwich Vicar Goose Inheritance",
        "Kazoo Polka Ukulele Tuba Jingles Singalong Hiccups Yodel Limericks Oompah Ditties",
        "Holiday Caper Mix-Up Road-Trip Neighbours Banquet Interns Fiasco Prank Weekend Picnic",
    ),
    "epic": _Words(
        "Iron Ancient Mighty Imperial Bronze Fallen Heroic Eternal Royal Burning Valiant Sundered Northern",
        "Throne Saga Crown Kingdom Dynasty Chronicle Sword Prophecy Dragon Oath Banner",
        "Overture Fanfare Anthem Symphony War-Drums March Horns Chorus Oratorio Hymn Finale",
        "Siege Legion Conquest Empire Quest Armada Battle Citadel Gladiators Uprising Titans",
    ),
    "gothic": _Words(
        "Haunted Pale Cursed Hollow Withered Ashen Veiled Ghostly Crimson Buried Ruined Mournful Spectral",
        "Manor Raven Abbey Portrait Governess Crypt Attic Widow Mirror Gargoyle Heir",
        "Requiem Dirge Organ Lament Bells Vespers Elegy Harpsichord Chants Nocturne Whispers",
        "Séance Castle Vampire Tomb Chapel Curse Asylum Phantom Graveyard Moor Catacombs",
    ),
    "urban": _Words(
        "Downtown Concrete Neon Uptown Electric Crosstown Rooftop Eastside Late High-Rise Metro Loud Brick",
        "Tenants Commute Borough Landlord Diner Courier Avenue Tenement Newsstand Cabbie Laundromat",
        "Beats Mixtape Rhymes Turntables Freestyle Remixes Breaks Boombox Grooves Samples Funk",
        "Hustle Subway Block Skyline Traffic Graffiti Streets Skaters Corner Rush-Hour Crew",
    ),
}


def title(domain: str, genre: str, number: int) -> str:
    """Returns the title of a genre's `number`th book, music or film. No two are the same."""
    words = _WORDS[genre]
    adjectives, nouns = words.adjectives.split(), getattr(words, domain).split()
    start = 3 * words._fields.index(domain)  # or each domain's most popular items would share a word
    adjective, noun = adjectives[(start + number) % len(adjectives)], nouns[number % len(nouns)]
    sequel = number // (len(adjectives) * len(nouns))
    name = f"The {adjective} {noun}" if domain == "book" else f"{adjective} {noun}"
    return f"{name}, Part {sequel + 1}" if sequel else name
