//! The demo's library. A model wrote it for the demo, and each item says that it is demo text.

use anyhow::Result;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use headgate_tools::Gate;
use serde_json::json;

use super::demo_grounds::call;

const ATTRIBUTION: &str = "Demo text about an imaginary nursery, not growing advice";

const RANGES: &str = "\
crop,Korean name,place,night °C,day °C
tomato,토마토,Tomato rows,16,25
lettuce,상추,Bench A,10,19
basil,바질,Bench B,17,26
";

/// The tool, heading, tags and text.
const NOTES: &[[&str; 4]] = &[
    [
        "add_knowledge",
        "Watering the benches",
        "irrigation, House 1",
        "Water the benches in the morning, so that leaves are dry by night. Bench B stands by the door and dries \
         first: check its soil reading before adding a run for both.",
    ],
    [
        "add_knowledge",
        "When the pump runs but the drippers are dry",
        "pump, tomato, maintenance",
        "Stop the water first. The disc filter behind the pump clogs after heavy rain; rinse it, then run Tomato \
         drip for two minutes and see that the water meter counts.",
    ],
    [
        "add_knowledge",
        "삽목상 미스트 관리",
        "삽목, Propagation",
        "뿌리가 나기 전에는 미스트로 잎만 적신다. 뿌리가 보이면 미스트를 줄이고 아침에 관수를 한 번 한다.",
    ],
    [
        "knowledge_shelve",
        "Split tomatoes may follow uneven watering",
        "tomato, House 2",
        "Fruit seems to split after a dry spell ends with one long run. Shorter, more frequent runs may help.",
    ],
];

pub async fn add(gate: &Gate) -> Result<()> {
    for [tool, heading, tags, content] in NOTES {
        let note =
            json!({ "heading": heading, "tags": tags, "content": content, "attribution": ATTRIBUTION });
        call(gate, tool, note).await?;
    }
    let table = json!({ "name": "Crop ranges", "kind": "csv", "data": STANDARD.encode(RANGES), "attribution": ATTRIBUTION });
    call(gate, "add_source", table).await?;
    call(gate, "add_source", json!({ "name": "Last week", "kind": "internal_query" })).await
}
