//! Which of a server's faults are retried, scored or fatal.

use super::*;

#[tokio::test]
async fn a_prompt_that_does_not_fit_is_an_overflow_and_is_not_retried() {
    let ollama = reply(400, json!({"error": "the input length exceeds the context length"}));
    let mut results = vec![from_ollama(vec![ollama]).await];
    for error in [
        json!({"type": "exceed_context_size_error"}),
        json!({"code": "context_length_exceeded"}),
        json!("The input (5000 tokens) is longer than the model's context length (4096 tokens)."),
        json!("The number of tokens to keep is greater than the context length."),
    ] {
        results.push(from_openai(vec![reply(400, json!({ "error": error }))]).await);
    }
    for (answer, sent) in results {
        assert_eq!((answer.unwrap().reply.finish, sent.len()), (Finish::Overflow, 1));
    }
}

#[tokio::test]
async fn only_what_may_pass_is_retried() {
    let busy = || ResponseTemplate::new(503);
    let garbled = ResponseTemplate::new(200).set_body_string("<html>");
    assert_eq!(
        from_ollama(vec![garbled, busy(), busy(), ollama_four()]).await.0.unwrap().retries,
        3
    );
    for (status, error, attempts) in [
        (503, "busy", 7),
        (429, "rate limit", 13),
        // These two end with a harmless prompt, which fails too.
        (500, "invalid options", 5),
        (400, "bad request", 2),
        (429, "insufficient_quota", 1),
        (404, "no such model", 1),
        (401, "wrong key sk-secret", 1),
    ] {
        let (answer, sent) =
            from_openai(vec![reply(status, json!({"error": {"message": error}}))]).await;
        assert_eq!(sent.len(), attempts, "{status} {error}");
        assert!(answer.unwrap_err().to_string().contains(&error.replace("sk-secret", "[key]")));
    }
}

#[tokio::test]
async fn a_request_that_never_returns_is_sent_again() {
    let server = Server::start().await;
    server
        .answers(OLLAMA_CHAT, [ollama_four().set_delay(Duration::from_secs(3600)), ollama_four()])
        .await;
    let options = Options { deadline: Duration::from_millis(500), ..server.options("") };
    assert!(ask_sum(&server.ollama(&[], options).await).await.unwrap().retries >= 1);
}

#[tokio::test]
async fn a_prompt_never_follows_a_redirect() {
    let elsewhere = MockServer::start().await;
    let (answer, _) =
        from_openai(vec![ResponseTemplate::new(307).insert_header("location", elsewhere.uri())])
            .await;
    assert!(matches!(answer, Err(ModelError::Setup(_))));
    assert!(elsewhere.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_failure_inside_a_200_is_retried() {
    let partial = |reason| completion(json!({"content": "5"}), reason);
    let error = json!({"message": "Provider disconnected"});
    for failure in [
        partial("error"),
        partial("abort"),
        partial("insufficient_system_resource"),
        completion(json!({"content": null}), "a_word_of_its_own"),
        reply(200, json!({ "error": error })),
        reply(
            200,
            json!({"choices": [{"message": {"content": "5"}, "finish_reason": "stop", "error": error}]}),
        ),
    ] {
        let answer = from_openai(vec![failure, four()]).await.0.unwrap();
        assert_eq!((&*answer.reply.text, answer.retries), ("4", 1));
    }
    let unloaded = reply(200, json!({"message": {}, "done": true, "done_reason": "unload"}));
    assert_eq!(from_ollama(vec![unloaded, ollama_four()]).await.0.unwrap().retries, 1);
    let cut_off = reply(200, json!({"content": [], "stop_reason": null}));
    assert_eq!(
        from_anthropic(vec![cut_off, anthropic_four("end_turn")]).await.0.unwrap().retries,
        1
    );
}

#[tokio::test]
async fn a_filtered_prompt_is_a_refusal_and_is_not_retried() {
    for refusal in [
        reply(400, json!({"error": {"code": "content_filter"}})),
        reply(403, json!({"error": {"message": "Your input was flagged"}})),
        reply(200, json!({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]})),
        completion(json!({"content": null, "refusal": "I cannot help."}), "stop"),
    ] {
        let (answer, sent) = from_openai(vec![refusal]).await;
        assert_eq!((answer.unwrap().reply.finish, sent.len()), (Finish::Refused, 1));
    }
    let answer = from_anthropic(vec![anthropic_four("refusal")]).await.0;
    assert_eq!(answer.unwrap().reply.finish, Finish::Refused);
}

#[tokio::test]
async fn usage_that_cannot_be_true_is_estimated() {
    for (count, tokens) in [(json!(40.0), 80), (json!(0), 4), (json!(-1), 4), (json!("n/a"), 4)] {
        let usage = json!({"prompt_tokens": count, "completion_tokens": count});
        let body = json!({"choices": [{"message": {"content": "4"}}], "usage": usage});
        let answer = from_openai(vec![reply(200, body)]).await.0.unwrap();
        assert_eq!(answer.reply.cost().tokens(), tokens, "{count}");
    }
}

#[tokio::test]
async fn a_wait_in_milliseconds_is_read() {
    let server = Server::start().await;
    server
        .answers(COMPLETIONS, [ResponseTemplate::new(429).insert_header("retry-after-ms", "55000")])
        .await;
    let messages = Artifact::new("Add.").conversation(None, "2 + 2?");
    let request = Request {
        messages,
        temperature: 0.0,
        max_reply_tokens: 9,
        think: false,
        schema: None,
        tools: Vec::new(),
    };
    let error =
        server.openai().await.complete(&Call::new(Role::Solver, request), 7).await.unwrap_err();
    let ModelError::RateLimited { retry_after, .. } = error else { panic!("{error:?}") };
    assert_eq!(retry_after, Some(Duration::from_secs(55)));
}

#[tokio::test]
async fn a_request_that_others_crowded_out_is_sent_again_and_is_no_failure() {
    let server = Server::start().await;
    let crowded = reply(500, json!({"error": {"message": "Context size has been exceeded."}}));
    server.answers(COMPLETIONS, [crowded, completion(json!({"content": "4"}), "stop")]).await;
    let answer = ask_sum(server.openai().await.as_ref()).await.unwrap();
    assert_eq!((answer.reply.text.as_str(), answer.retries), ("4", 0));
}
