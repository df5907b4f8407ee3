"""The sources that methods paragraphs cite, keyed as they are cited."""

import re

_SOURCES = {
    "Austin 2019": "Austin PC, Steyerberg EW. Stat Med 2019;38:4051-65.",
    "van Buuren 2011": "van Buuren S, Groothuis-Oudshoorn K. J Stat Softw 2011;45(3).",
    "van Buuren 2018": "van Buuren S. Flexible Imputation of Missing Data, 2nd ed. CRC; 2018.",
    "Benichou 1990": "Benichou J, Gail MH. Biometrics 1990;46:813-26.",
    "Bartlett 2015": "Bartlett JW, et al. Stat Methods Med Res 2015;24:462-87.",
    "Carpenter 2013": "Carpenter JR, Roger JH, Kenward MG. J Biopharm Stat 2013;23:1352-71.",
    "von Hippel 2021": "von Hippel PT, Bartlett JW. Stat Sci 2021;36:400-20.",
    "Bell 2002": "Bell RM, McCaffrey DF. Surv Methodol 2002;28:169-81.",
    "Korn 1998": "Korn EL, Graubard BI. Surv Methodol 1998;24:193-201.",
    "Newcombe 1998": "Newcombe RG. Stat Med 1998;17:873-90.",
    "Hothorn 2008": "Hothorn T, Bretz F, Westfall P. Biom J 2008;50:346-63.",
    "Sisk 2023": "Sisk R, Sperrin M, Peek N, et al. Stat Methods Med Res 2023;32:1461-77.",
    "Shortreed 2014": "Shortreed SM, et al. Stat Med 2014;33:4202-14.",
    "Austin 2020": "Austin PC, Harrell FE, van Klaveren D. Stat Med 2020;39:2714-42.",
    "Uno 2011": "Uno H, et al. Stat Med 2011;30:1105-17.",
    "Gerds 2006": "Gerds TA, Schumacher M. Biom J 2006;48:1029-40.",
    "Geskus 2011": "Geskus RB. Biometrics 2011;67:39-49.",
    "Wolbers 2014": "Wolbers M, Blanche P, Koller MT, et al. Biostatistics 2014;15:526-39.",
    "van Geloven 2022": "van Geloven N, Giardiello D, Bonneville EF, et al. BMJ 2022;377:e069249.",
    "White 2009": "White IR, Royston P. Stat Med 2009;28:1982-98.",
    "Efron 1990": "Efron B. J Am Stat Assoc 1990;85:79-89.",
    "Efron 1997": "Efron B, Tibshirani R. J Am Stat Assoc 1997;92:548-60.",
    "Firth 1993": "Firth D. Biometrika 1993;80:27-38.",
    "Grambsch 1994": "Grambsch PM, Therneau TM. Biometrika 1994;81:515-26.",
    "Harrell 1996": "Harrell FE, Lee KL, Mark DB. Stat Med 1996;15:361-87.",
    "Harrell 2025": "Harrell FE. Statistical Thinking, 2025. fharrell.com/post/bootcal.",
    "Janssen 2009": "Janssen KJM, et al. Clin Chem 2009;55:994-1001.",
    "Kenward 1997": "Kenward MG, Roger JH. Biometrics 1997;53:983-97.",
    "Little 1985": "Little RJA, Schluchter MD. Biometrika 1985;72:497-512.",
    "Little 1988": "Little RJA. J Am Stat Assoc 1988;83:1198-202.",
    "Mercaldo 2020": "Mercaldo SF, Blume JD. Biostatistics 2020;21:236-52.",
    "Noma 2021": "Noma H, et al. Stat Med 2021;40:5691-701.",
    "Pedregosa 2011": "Pedregosa F, et al. J Mach Learn Res 2011;12:2825-30.",
    "Riley 2019": "Riley RD, et al. Stat Med 2019;38:1262-75 and 1276-96.",
    "Riley 2023": "Riley RD, Collins GS. Biom J 2023;65:e2200302.",
    "Rubin 1987": "Rubin DB. Multiple Imputation for Nonresponse in Surveys. Wiley; 1987.",
    "Vickers 2006": "Vickers AJ, Elkin EB. Med Decis Making 2006;26:565-74.",
    "Wolbers 2022": "Wolbers M, et al. Pharm Stat 2022;21:1246-57.",
    "Wood 2008": "Wood AM, White IR, Royston P. Stat Med 2008;27:3227-46.",
}
_CITATION = re.compile(r"\((" + "|".join(map(re.escape, _SOURCES)) + r")\)")


def cited_in(text: str) -> tuple[str, list[str]]:
    """The text with its citations numbered, and the sources in that order."""
    keys = list(dict.fromkeys(_CITATION.findall(text)))
    numbered = _CITATION.sub(lambda found: f"[{keys.index(found[1]) + 1}]", text)
    return numbered, [f"[{number}] {_SOURCES[key]}" for number, key in enumerate(keys, 1)]
