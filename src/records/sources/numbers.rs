//! A table's numbers, with a decimal point or a decimal comma.

use headgate_store::column::word_enum;
use serde_json::Value;

use super::SourceError;
use super::table::Line;

word_enum!(Decimal, "a decimal mark" {
    Point = "point",
    Comma = "comma",
});

/// In a column of numbers, these stand for none.
const MISSING: &[&str] = &[
    "", "-", "–", "—", "na", "n/a", "nan", "null", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?",
    "#null!",
];
/// More would lose digits, so it is a code.
const MOST_WHOLE_DIGITS: usize = 15;

impl Decimal {
    /// Nothing for a code such as `080400`, or for groups that are not of three digits.
    fn read(self, cell: &str) -> Option<f64> {
        let (mark, group) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let cell = cell
            .chars()
            .map(narrow)
            .collect::<String>()
            .replace('−', "-")
            .replace([' ', '\'', '’'], &group.to_string());
        let digits = cell.strip_prefix(['-', '+']).unwrap_or(&cell);
        let (whole, fraction) = digits.split_at(digits.find([mark, 'e', 'E']).unwrap_or(digits.len()));
        let mut groups = whole.split(group);
        let first = groups.next()?;
        let is_grouped_well = !whole.contains(group)
            || (1..=3).contains(&first.len()) && first != "0" && groups.all(|group| group.len() == 3);
        let is_code = first.len() > 1 && first.starts_with('0') || whole.len() > MOST_WHOLE_DIGITS;
        let number: f64 = cell.replace(group, "").replace(mark, ".").parse().ok()?;
        (is_grouped_well && !is_code && !fraction.contains(group) && number.is_finite()).then_some(number)
    }
}

/// East Asian keyboards also type ASCII at full width.
fn narrow(letter: char) -> char {
    let ascii = ('！'..='～').contains(&letter).then(|| letter as u32 - '！' as u32 + '!' as u32);
    ascii.and_then(char::from_u32).unwrap_or(letter)
}

/// With a point, and with a comma.
fn readings(cell: &str) -> (Option<f64>, Option<f64>) {
    (Decimal::Point.read(cell), Decimal::Comma.read(cell))
}

pub(super) fn is_number(cell: &str) -> bool {
    readings(cell) != (None, None)
}

fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// A column with anything but numbers stays as it is written. `1,200` is read like the table's other numbers.
pub(super) fn typed_columns(
    body: &[Line],
    columns: &[usize],
    decimal: Option<Decimal>,
    is_parted_by_commas: bool,
) -> Result<Vec<std::vec::IntoIter<Value>>, SourceError> {
    let cells = |column: usize| body.iter().map(move |line| line.cell(column));
    let numeric: Vec<_> = columns
        .iter()
        .copied()
        .filter(|&column| cells(column).all(|cell| is_missing(cell) || is_number(cell)))
        .collect();
    let shown = numeric.iter().flat_map(|&column| cells(column)).map(readings);
    let (has_point, has_comma) = shown.fold((false, false), |(has_point, has_comma), (point, comma)| {
        (has_point || point.is_some() && comma.is_none(), has_comma || comma.is_some() && point.is_none())
    });
    let decimal = decimal.or(match (has_point, has_comma) {
        (true, false) => Some(Decimal::Point),
        (false, true) => Some(Decimal::Comma),
        _ => None,
    });
    let value = |line: &Line, column: usize| {
        let cell = line.cell(column);
        if !numeric.contains(&column) {
            return Ok(Value::from(Some(cell).filter(|cell| !cell.is_empty())));
        }
        let number = match (readings(cell), decimal) {
            ((Some(point), Some(comma)), None) if point != comma => {
                if !is_parted_by_commas || has_comma || cell.contains(',') {
                    return Err(line.fault(format!(
                        "{cell} could be {point} or {comma}; say whether the decimal mark is a point or a comma"
                    )));
                }
                Some(point)
            }
            ((point, comma), Some(Decimal::Comma)) => comma.or(point),
            ((point, comma), _) => point.or(comma),
        };
        let is_whole = |number: f64| number.fract() == 0.0 && number.abs() < 1e15;
        Ok(number.map_or(
            Value::Null,
            |number| if is_whole(number) { (number as i64).into() } else { number.into() },
        ))
    };
    let typed = |&column: &usize| {
        body.iter().map(|line| value(line, column)).collect::<Result<Vec<_>, SourceError>>()
    };
    columns.iter().map(|column| typed(column).map(Vec::into_iter)).collect()
}
