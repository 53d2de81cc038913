;; The least module that is a task. Offsets follow the canonical ABI of wit/plugin.wit.
(module
  $IMPORTS
  (memory (export "memory") 2)
  (table $table 1 funcref)
  (global $free (mut i32) (i32.const 4096))
  (global $calls (mut i32) (i32.const 0))
  (data (i32.const 16) "$ID")
  (data (i32.const 128) "panicked at task.rs:7")
  $ITEMS

  (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
    (global.get $free)
    (global.set $free
      (i32.and (i32.add (i32.add (global.get $free) (local.get 3)) (i32.const 7)) (i32.const -8))))

  (func $string (param $at i32) (param $start i32) (param $length i32)
    (i32.store (local.get $at) (local.get $start))
    (i32.store offset=4 (local.get $at) (local.get $length)))

  (func (export "rase:plugin/catalog@1.0.0#describe") (result i32)
    (call $string (i32.const 256) (i32.const 16) (i32.const $ID_LENGTH)) ;; id
    (call $string (i32.const 272) (i32.const 16) (i32.const $ID_LENGTH)) ;; category
    (i32.store (i32.const 300) (i32.const 64))                           ;; max-reply-tokens
    (call $string (i32.const 512) (i32.const 256) (i32.const 1))
    (i32.const 512))

  ;; The prompt is the seed, spelt in letters.
  (func (export "rase:plugin/generator@1.0.0#generate")
    (param i32 i32 i32 i32 i32) (param $seed i64) (param i32) (result i32)
    $GENERATE
    (i64.store (i32.const 200)
      (i64.or (i64.and (local.get $seed) (i64.const 0x0f0f0f0f0f0f0f0f)) (i64.const 0x6060606060606060)))
    (call $string (i32.const 516) (i32.const 200) (i32.const 8))
    (i32.const 512))

  (func (export "rase:plugin/evaluator@1.0.0#evaluate")
    (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)
    (f64.store (i32.const 520) (block (result f64) $EVALUATE))
    (i32.const 512))

  (func (export "rase:plugin/self-check@1.0.0#sample-answers")
    (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)
    (i32.const 512)))
