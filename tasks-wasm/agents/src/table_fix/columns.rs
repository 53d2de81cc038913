//! The kinds of column, each with its house convention.

use rase_sdk::Source;

/// A cell as it was entered, and as the convention has it.
pub type Cell = (String, String);

pub struct Kind {
    pub names: [&'static str; 4],
    pub convention: &'static str,
    /// A Python expression that cleans the text `v`.
    pub python: &'static str,
    pub draw: fn(&mut Source) -> Cell,
}

/// The first kinds need one string method each.
pub const SIMPLE_KINDS: usize = 5;

pub const KINDS: [Kind; 9] = [
    Kind {
        names: ["name", "customer", "owner", "author"],
        convention: "A person's name is written in title case.",
        python: "v.title()",
        draw: |source| {
            let first = source.pick(&["Ann", "Omar", "Yui", "Pavel", "Nora", "Tom"]);
            let name = format!("{first} {}", source.pick(&["Lee", "Roy", "Diaz", "Berg", "Okoye"]));
            (if source.chance(0.5) { name.to_lowercase() } else { name.to_uppercase() }, name)
        },
    },
    Kind {
        names: ["email", "mail", "reply_to", "sender"],
        convention: "An email address is written in lower case.",
        python: "v.lower()",
        draw: |source| {
            let user = source.pick(&["Sales", "HELP", "Info", "DESK"]);
            let address = format!("{user}{}@Example.org", source.number(1..=99));
            (address.clone(), address.to_lowercase())
        },
    },
    Kind {
        names: ["city", "town", "depot", "branch"],
        convention: "A place is written in upper case.",
        python: "v.upper()",
        draw: |source| {
            let place = source.pick(&["Oslo", "lima", "Cairo", "perth", "Quito", "delhi"]);
            (place.to_owned(), place.to_uppercase())
        },
    },
    Kind {
        names: ["product", "item", "part", "article"],
        convention: "A product has no spaces before or after it.",
        python: "v.strip()",
        draw: |source| {
            let product = source.pick(&["red pen", "A4 paper", "glue", "USB hub", "tape"]);
            (format!("{}{product} ", source.pick(&["", " ", "  "])), product.to_owned())
        },
    },
    Kind {
        names: ["phone", "mobile", "fax", "hotline"],
        convention: "A telephone number has no hyphens.",
        python: "v.replace('-', '')",
        draw: |source| {
            let number = format!("555-01{}", source.number(10..=99));
            (number.clone(), number.replace('-', ""))
        },
    },
    Kind {
        names: ["date", "due", "shipped", "joined"],
        convention: "A date is entered as day/month/year, and written as year.month.day.",
        python: "'.'.join(v.split('/')[::-1])",
        draw: |source| {
            let [day, month, year] =
                [1..=28, 1..=12, 2019..=2025].map(|range| source.number(range));
            (format!("{day:02}/{month:02}/{year}"), format!("{year}.{month:02}.{day:02}"))
        },
    },
    Kind {
        names: ["price", "cost", "fee", "total"],
        convention: "Money is written in whole cents, with digits only.",
        python: "str(round(float(v.lstrip('$').replace(',', '')) * 100))",
        draw: |source| {
            let [thousands, units, cents] =
                [1..=9, 100..=999, 10..=99].map(|range| source.number(range));
            let entered = format!("${thousands}{}{units}.{cents}", source.pick(&[",", ""]));
            (entered, format!("{thousands}{units}{cents}"))
        },
    },
    Kind {
        names: ["paid", "active", "urgent", "checked"],
        convention: "Yes or true is written as Y, and no or false as N.",
        python: "'Y' if v[0].lower() in 'yt' else 'N'",
        draw: |source| {
            let answers = [("yes", "Y"), ("True", "Y"), ("YES", "Y"), ("no", "N"), ("false", "N")];
            let (entered, written) = source.pick(&answers);
            (entered.to_owned(), written.to_owned())
        },
    },
    Kind {
        names: ["room", "shelf", "bay", "locker"],
        convention: "A room, shelf, bay or locker is padded with zeros to four digits.",
        python: "v.zfill(4)",
        draw: |source| {
            let number = source.number(1..=999);
            (number.to_string(), format!("{number:04}"))
        },
    },
];
