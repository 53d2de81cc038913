//! The macros that turn one declaration of a setting into its field, its default and its key.

/// Declares a group of settings as a struct. Each field has
///
/// - a doc comment, which is also its help;
/// - `#[format(…)]`, which says how its value is read;
/// - optionally `#[only(…)]`, the modes that take it where they are not the group's;
/// - optionally `= default`, which adds a method of the same name that applies the default.
macro_rules! settings {
    (
        $(#[doc = $group_doc:literal])*
        #[group($group:ident, $heading:literal, $modes:expr)]
        pub struct $Group:ident {
            $(
                $(#[doc = $doc:literal])+
                #[format($format:expr)]
                $(#[only($($only:ident),+)])?
                pub $name:ident: $slot:ident $(<$item:ty> $(= $default:expr)?)?,
            )*
        }
    ) => {
        $(#[doc = $group_doc])*
        #[derive(Debug, Clone, Default, PartialEq)]
        pub struct $Group {
            $($(#[doc = $doc])+ pub $name: $slot $(<$item>)?,)*
        }

        impl $Group {
            $($($(
                /// The field of this name, or its default.
                pub fn $name(&self) -> $item {
                    self.$name.clone().unwrap_or($default)
                }
            )?)?)*

            pub(super) fn keys() -> Vec<Key> {
                keys! {
                    #[group($group, $heading, $modes)]
                    $(
                        $(#[doc = $doc])+
                        #[format($format)]
                        $(#[only($($only),+)])?
                        $name $($(= $default)?)?,
                    )*
                }
            }
        }
    };
}

/// Lists the keys of a group whose struct exists already.
macro_rules! keys {
    (
        #[group($group:ident, $heading:literal, $modes:expr)]
        $(
            $(#[doc = $doc:literal])+
            #[format($format:expr)]
            $(#[only($($only:ident),+)])?
            $name:ident $(= $default:expr)?,
        )*
    ) => {
        vec![$(Key::new($crate::spec::key::Declaration {
            group: stringify!($group),
            heading: $heading,
            name: stringify!($name),
            doc: &[$($doc),+],
            modes: keys!(@first $(&[$(Mode::$only),+],)? $modes),
            default: keys!(@first $(Some($default),)? None),
            field: $crate::spec::key::Field {
                format: $format,
                get: |spec| &spec.$group.$name,
                get_mut: |spec| &mut spec.$group.$name,
            },
        })),*]
    };
    (@first $first:expr $(, $rest:expr)?) => { $first };
}

pub(super) use keys;
pub(super) use settings;
