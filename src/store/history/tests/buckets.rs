use headgate_site::MeasurementRef;

use super::*;

#[tokio::test]
async fn buckets_are_exact_and_decode_only_the_chunks_that_an_edge_cuts() {
    let (_directory, _, store) = fresh();
    let (history, input) = (History::new(&store), InputId::random());
    let value = |n: i64| (n * 7919 % 1000) as f64;
    let samples = (0..30_000).filter(|n| !(10_000..20_000).contains(n)).map(|n| (at(START + n), value(n)));
    history.import(input, &measurement("level", 0), samples).await.unwrap();
    let edges: Vec<_> = (0..4).map(|edge| START + edge * 10_000).collect();
    let inner = format!("first_s > {START} AND last_s < {}", START + 10_000);
    assert!(count(&store, &format!("sample_chunks WHERE {inner}")) > 5);
    let spoil = format!("UPDATE sample_chunks SET samples = x'00' WHERE {inner}");
    store.write(move |db| Ok(db.execute_batch(&spoil)?)).await.unwrap();

    let wanted = [MeasurementRef { input, measurement: "level".into() }];
    let buckets = history.buckets(&wanted, edges).await.unwrap().remove(0);
    let spans: Vec<_> = buckets.iter().map(|it| [it.start, it.first, it.last].map(|at| at - START)).collect();
    assert_eq!(spans, [[0, 0, 9999], [20_000, 20_000, 29_999]]);
    for bucket in buckets {
        assert_eq!((bucket.min, bucket.max), (0.0, 999.0));
        assert!((bucket.mean - 499.5).abs() < 1e-9, "{bucket:?}");
    }
}
